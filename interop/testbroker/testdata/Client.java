import java.time.Duration;
import java.util.List;
import java.util.Properties;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * Client BROKER TOPIC produce VALUE... writes the values. Client BROKER TOPIC consume GROUP COUNT
 * PROTOCOL prints that many values, and commits. The protocol is classic or consumer.
 */
public final class Client {
    public static void main(String[] args) throws Exception {
        Properties p = new Properties();
        p.put("bootstrap.servers", args[0]);
        if (args[2].equals("produce")) {
            p.put("compression.type", "gzip");
            try (var producer = new KafkaProducer<>(p, new StringSerializer(), new StringSerializer())) {
                for (String value : List.of(args).subList(3, args.length)) {
                    producer.send(new ProducerRecord<>(args[1], value, value)).get();
                }
            }
            return;
        }
        p.put("group.id", args[3]);
        p.put("group.protocol", args[5]);
        p.put("auto.offset.reset", "earliest");
        p.put("fetch.max.wait.ms", "50");
        try (var consumer = new KafkaConsumer<>(p, new StringDeserializer(), new StringDeserializer())) {
            consumer.subscribe(List.of(args[1]));
            for (int missing = Integer.parseInt(args[4]); missing > 0; ) {
                for (var record : consumer.poll(Duration.ofMillis(100))) {
                    System.out.println(record.value());
                    missing--;
                }
            }
            consumer.commitSync();
        }
    }
}
