import com.fasterxml.jackson.core.json.JsonReadFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.protocol.Message;
import org.apache.kafka.common.protocol.ObjectSerializationCache;

/** The class that Kafka generated from one of its schemas. */
final class MessageCodec implements Codec {
    private static final JsonMapper SCHEMAS = JsonMapper.builder().enable(JsonReadFeature.ALLOW_JAVA_COMMENTS).build();
    private static final List<String> PACKAGES =
            List.of("common.message", "common.metadata",
                    "coordinator.group.generated", "coordinator.transaction.generated", "coordinator.share.generated");

    /** The schemas whose files are not named after them. */
    private static final Map<String, String> FILE_NAMES = Map.of("ZkMigrationStateRecord", "ZkMigrationRecord");

    private final Class<?> type;
    private final JsonNode schema;

    MessageCodec(String name) throws Exception {
        type = find(name);
        String folder = type.getPackageName().endsWith(".metadata") ? "/common/metadata/" : "/common/message/";
        try (var in = type.getResourceAsStream(folder + FILE_NAMES.getOrDefault(name, name) + ".json")) {
            schema = SCHEMAS.readTree(in);
        }
    }

    private static Class<?> find(String name) throws ClassNotFoundException {
        for (String pkg : PACKAGES) {
            for (String suffix : List.of("Data", "")) {
                try {
                    return Class.forName("org.apache.kafka." + pkg + "." + name + suffix);
                } catch (ClassNotFoundException e) {
                    // Try the next spelling.
                }
            }
        }
        throw new ClassNotFoundException(name);
    }

    private Message fresh() {
        try {
            return (Message) type.getConstructor().newInstance();
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    @Override
    public short minVersion() {
        return fresh().lowestSupportedVersion();
    }

    @Override
    public short maxVersion() {
        return fresh().highestSupportedVersion();
    }

    @Override
    public byte[] encode(Object object, short version) {
        var message = (Message) object;
        var cache = new ObjectSerializationCache();
        ByteBuffer dst = ByteBuffer.allocate(message.size(cache, version));
        message.write(new ByteBufferAccessor(dst), cache, version);
        if (dst.hasRemaining()) {
            throw new AssertionError(type + " wrote less than its size");
        }
        return dst.array();
    }

    @Override
    public Object decode(ByteBuffer src, short version) {
        Message message = fresh();
        message.read(new ByteBufferAccessor(src), version);
        return message;
    }

    @Override
    public Object fromJson(JsonNode value, short version) throws Exception {
        return Values.fromJson(type, value);
    }

    @Override
    public JsonNode toJson(Object message) throws Exception {
        return Values.toJson(message);
    }

    @Override
    public JsonNode random(Filler filler, short version) {
        return filler.message(schema, version);
    }
}
