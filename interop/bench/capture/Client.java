import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** Writes records, reads them in a group, commits, and leaves. Arguments: address, client id, topic, group, protocol. */
public class Client {
    public static void main(String[] args) throws Exception {
        Map<String, Object> common = Map.of("bootstrap.servers", args[0], "client.id", args[1]);
        Map<String, Object> config = new HashMap<>(common);
        config.putAll(Map.of("group.id", args[3], "group.protocol", args[4], "auto.offset.reset", "earliest"));
        if (args[4].equals("classic")) {
            config.put("heartbeat.interval.ms", 200);
        }
        try (var producer = new KafkaProducer<>(common, new StringSerializer(), new StringSerializer());
             var consumer = new KafkaConsumer<>(config, new StringDeserializer(), new StringDeserializer())) {
            consumer.subscribe(List.of(args[2]));
            for (int k = 0; k < 8; k++) {
                producer.send(new ProducerRecord<>(args[2], "customer-" + k * 37, "{\"note\":\"" + "fragile ".repeat(k) + "\"}")).get();
                while (consumer.poll(Duration.ofMillis(100)).isEmpty()) {
                    // until the group has formed
                }
                consumer.commitSync();
                Thread.sleep(100);
            }
        }
    }
}
