import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.consumer.ConsumerPartitionAssignor.*;
import org.apache.kafka.clients.consumer.internals.ConsumerProtocol;
import org.apache.kafka.common.*;
import org.apache.kafka.common.utils.Utils;

/**
 * Leads one group for each line of input: "assignor topic=count,... id:instance:metadata ...", where
 * the three parts of a member are in hex and a dynamic member's instance is "-". Prints a line with
 * the members' assignments in hex, in the same order.
 */
public class Assign {
    static final HexFormat HEX = HexFormat.of();

    public static void main(String[] args) throws Exception {
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = in.readLine()) != null; ) {
            String[] words = line.split(" ");
            ConsumerPartitionAssignor assignor = switch (words[0]) {
                case "range" -> new RangeAssignor();
                case "roundrobin" -> new RoundRobinAssignor();
                case "cooperative-sticky" -> new CooperativeStickyAssignor();
                default -> throw new IllegalArgumentException(words[0]);
            };
            Map<String, Subscription> members = new LinkedHashMap<>();
            for (String member : List.of(words).subList(2, words.length)) {
                String[] parts = member.split(":");
                Subscription subscription = ConsumerProtocol.deserializeSubscription(ByteBuffer.wrap(HEX.parseHex(parts[2])));
                subscription.setGroupInstanceId(parts[1].equals("-") ? Optional.empty() : Optional.of(text(parts[1])));
                members.put(text(parts[0]), subscription);
            }
            Map<String, Assignment> assigned = assignor.assign(cluster(words[1]), new GroupSubscription(members)).groupAssignment();
            StringJoiner out = new StringJoiner(" ");
            for (String id : members.keySet()) {
                out.add(HEX.formatHex(Utils.toArray(ConsumerProtocol.serializeAssignment(assigned.get(id)))));
            }
            System.out.println(out);
        }
    }

    static String text(String hex) {
        return new String(HEX.parseHex(hex), StandardCharsets.UTF_8);
    }

    static Cluster cluster(String topics) {
        Node node = new Node(0, "broker", 9092);
        Node[] replicas = {node};
        List<PartitionInfo> partitions = new ArrayList<>();
        for (String topic : topics.split(",")) {
            String[] parts = topic.split("=");
            for (int i = 0; i < Integer.parseInt(parts[1]); i++) {
                partitions.add(new PartitionInfo(parts[0], i, node, replicas, replicas));
            }
        }
        return new Cluster("cluster", List.of(node), partitions, Set.of(), Set.of());
    }
}
