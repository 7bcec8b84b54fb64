import java.time.Duration;
import java.util.Collections;
import java.util.Properties;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;

/**
 * Consumes with Kafka's own client: Peer BROKER GROUP TOPIC [SETTING=VALUE]... It commits after each
 * poll and then prints the values, and closes when standard input has a byte. It builds against any
 * release from 0.9 on.
 */
public final class Peer {
    public static void main(String[] args) throws Exception {
        Properties p = new Properties();
        p.put("bootstrap.servers", args[0]);
        p.put("group.id", args[1]);
        p.put("client.id", "peer");
        p.put("partition.assignment.strategy", "org.apache.kafka.clients.consumer.RangeAssignor");
        p.put("auto.offset.reset", "earliest");
        p.put("enable.auto.commit", "false");
        p.put("heartbeat.interval.ms", "100");
        p.put("fetch.max.wait.ms", "100");
        p.put("key.deserializer", "org.apache.kafka.common.serialization.StringDeserializer");
        p.put("value.deserializer", "org.apache.kafka.common.serialization.StringDeserializer");
        for (int i = 3; i < args.length; i++) {
            String[] setting = args[i].split("=", 2);
            p.put(setting[0], setting[1]);
        }
        if ("consumer".equals(p.get("group.protocol"))) { // the broker decides these
            p.remove("partition.assignment.strategy");
            p.remove("heartbeat.interval.ms");
        }
        try (KafkaConsumer<String, String> consumer = new KafkaConsumer<>(p)) {
            consumer.subscribe(Collections.singletonList(args[2]));
            while (System.in.available() == 0) {
                ConsumerRecords<?, ?> records = poll(consumer);
                if (records.count() > 0) {
                    commit(consumer);
                }
                for (ConsumerRecord<?, ?> record : records) {
                    System.out.println(record.value());
                }
            }
        }
    }

    private static void commit(KafkaConsumer<?, ?> consumer) {
        try {
            consumer.commitSync();
        } catch (RuntimeException e) {
            // A cooperative member polls during a rebalance, when it cannot commit. Old releases lack the class.
            if (!e.getClass().getSimpleName().equals("RebalanceInProgressException")) {
                throw e;
            }
        }
    }

    // No overload of poll is in both the oldest release and the newest.
    private static ConsumerRecords<?, ?> poll(KafkaConsumer<?, ?> consumer) throws Exception {
        try {
            return (ConsumerRecords<?, ?>) KafkaConsumer.class.getMethod("poll", Duration.class).invoke(consumer, Duration.ofMillis(100));
        } catch (NoSuchMethodException e) {
            return (ConsumerRecords<?, ?>) KafkaConsumer.class.getMethod("poll", long.class).invoke(consumer, 100L);
        }
    }
}
