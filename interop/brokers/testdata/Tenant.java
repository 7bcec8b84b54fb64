import java.time.Duration;
import java.util.*;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.*;
import org.apache.kafka.common.acl.AclBindingFilter;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.serialization.*;

/**
 * Uses each of Kafka's own clients as one tenant would: Tenant ADDRESS MARK. Its records have MARK
 * in them. The topic "order-secrets" exists, and is denied. It prints what the clients see, one fact a line.
 */
public final class Tenant {
    static final List<String> TOPICS = List.of("orders", "cards");
    static String address;

    public static void main(String[] args) throws Exception {
        address = args[0];
        try (Admin admin = Admin.create(config())) {
            admin.createTopics(Stream.of("orders", "cards", "scratch").map(t -> new NewTopic(t, 1, (short) 1)).toList()).all().get();
            alter(admin, new ConfigResource(ConfigResource.Type.GROUP, "share"), "share.auto.offset.reset", "earliest");
            await(() -> admin.listTopics().names().get().containsAll(TOPICS));
            produce(args[1]);
            try (var matcher = consumer("matcher", "consumer")) {
                matcher.subscribe(new SubscriptionPattern("^order.*"));
                read("pattern", () -> matcher.poll(Duration.ofMillis(100)), 2);
                matcher.commitSync();
                print("pattern assigned", matcher.assignment().stream());
            }
            try (var classic = consumer("classic", "classic"); var modern = consumer("consumer", "consumer");
                 var share = new KafkaShareConsumer<>(config("group.id", "share"), new StringDeserializer(), new StringDeserializer())) {
                classic.subscribe(TOPICS);
                modern.subscribe(TOPICS);
                read("classic", () -> classic.poll(Duration.ofMillis(100)), 4);
                classic.commitSync();
                read("consumer", () -> modern.poll(Duration.ofMillis(100)), 4);
                modern.commitSync();
                share.subscribe(TOPICS);
                read("share", () -> share.poll(Duration.ofMillis(100)), 5); // the aborted one too
                print("share acknowledged", share.commitSync().values().stream().noneMatch(Optional::isPresent));
                describe(admin);
            }
            manage(admin);
        }
    }

    static Map<String, Object> config(String... pairs) {
        Map<String, Object> config = new HashMap<>(Map.of("bootstrap.servers", address, "client.id", "app"));
        for (int k = 0; k < pairs.length; k += 2) {
            config.put(pairs[k], pairs[k + 1]);
        }
        return config;
    }

    static void produce(String mark) throws Exception {
        try (var producer = new KafkaProducer<>(config("compression.type", "gzip"), new StringSerializer(), new StringSerializer())) {
            for (String topic : TOPICS) {
                producer.send(new ProducerRecord<>(topic, "idempotent", mark)).get();
            }
        }
        try (var producer = new KafkaProducer<>(config("transactional.id", "writer"), new StringSerializer(), new StringSerializer());
             var copier = new KafkaConsumer<>(config("group.id", "copier"), new StringDeserializer(), new StringDeserializer())) {
            producer.initTransactions();
            producer.beginTransaction();
            producer.send(new ProducerRecord<>("cards", "aborted", mark)).get();
            producer.abortTransaction();
            producer.beginTransaction();
            for (String topic : TOPICS) {
                producer.send(new ProducerRecord<>(topic, "committed", mark));
            }
            producer.sendOffsetsToTransaction(Map.of(new TopicPartition("orders", 0), new OffsetAndMetadata(1)), copier.groupMetadata());
            producer.commitTransaction();
        }
    }

    static KafkaConsumer<String, String> consumer(String group, String protocol) {
        var config = config("group.id", group, "group.protocol", protocol, "auto.offset.reset", "earliest", "isolation.level", "read_committed");
        return new KafkaConsumer<>(config, new StringDeserializer(), new StringDeserializer());
    }

    static void read(String who, Supplier<ConsumerRecords<String, String>> poll, int count) {
        List<String> records = new ArrayList<>();
        while (records.size() < count) {
            poll.get().forEach(r -> records.add(r.topic() + ":" + r.key() + "=" + r.value()));
        }
        print(who + " read", records.stream());
    }

    static void describe(Admin admin) throws Exception {
        var described = admin.describeTopics(TOPICS).allTopicNames().get();
        var groups = admin.describeConsumerGroups(List.of("classic", "consumer")).all().get();
        var share = admin.describeShareGroups(List.of("share")).all().get().get("share");
        List<Node> nodes = new ArrayList<>(admin.describeCluster().nodes().get());
        nodes.addAll(List.of(described.get("orders").partitions().get(0).leader(), groups.get("classic").coordinator(), share.coordinator()));
        print("brokers", nodes.stream().map(n -> n.host() + ":" + n.port()).distinct());

        print("topics", admin.listTopics(new ListTopicsOptions().listInternal(true)).names().get().stream());
        var byId = admin.describeTopics(TopicCollection.ofTopicIds(List.of(described.get("cards").topicId()))).allTopicIds().get();
        print("topic by id", byId.values().stream().map(TopicDescription::name));
        print("groups", admin.listGroups().all().get().stream().map(GroupListing::groupId));
        for (String group : List.of("classic", "consumer")) {
            MemberDescription member = groups.get(group).members().iterator().next();
            print(group + " member " + member.clientId(), member.assignment().topicPartitions().stream());
        }
        print("share member", share.members().iterator().next().assignment().topicPartitions().stream());
        print("share offsets", admin.listShareGroupOffsets(Map.of("share", new ListShareGroupOffsetsSpec())).all().get().get("share").keySet().stream());
        print("copier offsets", admin.listConsumerGroupOffsets("copier", new ListConsumerGroupOffsetsOptions().requireStable(true))
            .partitionsToOffsetAndMetadata().get().entrySet().stream().map(e -> e.getKey() + "@" + e.getValue().offset()));
        print("transactions", admin.listTransactions().all().get().stream().map(TransactionListing::transactionalId));
        print("described transactions", admin.describeTransactions(List.of("writer")).all().get().keySet().stream());
    }

    static void manage(Admin admin) throws Exception {
        var scratch = new ConfigResource(ConfigResource.Type.TOPIC, "scratch");
        alter(admin, scratch, "retention.ms", "12345");
        await(() -> admin.describeConfigs(List.of(scratch)).all().get().get(scratch).get("retention.ms").value().equals("12345"));
        admin.createPartitions(Map.of("scratch", NewPartitions.increaseTo(2))).all().get();
        Uuid id = admin.describeTopics(List.of("scratch")).allTopicNames().get().get("scratch").topicId();
        admin.deleteTopics(TopicCollection.ofTopicIds(List.of(id))).all().get();
        await(() -> !admin.listTopics().names().get().contains("scratch"));
        admin.deleteConsumerGroups(List.of("copier")).all().get();

        refused("denied topic", admin.describeTopics(List.of("order-secrets")).allTopicNames());
        refused("broker configs", admin.describeConfigs(List.of(new ConfigResource(ConfigResource.Type.BROKER, "1"))).all());
        refused("ACLs", admin.describeAcls(AclBindingFilter.ANY).values());
        refused("log directories", admin.describeLogDirs(List.of(1)).allDescriptions());
        refused("quorum", admin.describeMetadataQuorum().quorumInfo());
    }

    static void alter(Admin admin, ConfigResource resource, String name, String value) throws Exception {
        admin.incrementalAlterConfigs(Map.of(resource, List.of(new AlterConfigOp(new ConfigEntry(name, value), AlterConfigOp.OpType.SET)))).all().get();
    }

    static void await(Callable<Boolean> condition) throws Exception {
        while (!condition.call()) {
            Thread.sleep(50);
        }
    }

    static void refused(String what, KafkaFuture<?> result) throws InterruptedException {
        try {
            print(what, result.get());
        } catch (ExecutionException e) {
            print(what, e.getCause().getClass().getSimpleName());
        }
    }

    static void print(String what, Object value) {
        System.out.println(what + ": " + (value instanceof Stream<?> s ? s.map(String::valueOf).sorted().toList() : value));
    }
}
