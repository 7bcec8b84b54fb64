import static org.apache.kafka.connect.runtime.distributed.ConnectProtocol.ASSIGNMENT_V0;
import static org.apache.kafka.connect.runtime.distributed.ConnectProtocol.CONFIG_STATE_V0;
import static org.apache.kafka.connect.runtime.distributed.IncrementalCooperativeConnectProtocol.ALLOCATION_V1;
import static org.apache.kafka.connect.runtime.distributed.IncrementalCooperativeConnectProtocol.ASSIGNMENT_V1;
import static org.apache.kafka.connect.runtime.distributed.IncrementalCooperativeConnectProtocol.CONFIG_STATE_V1;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.CooperativeStickyAssignor;
import org.apache.kafka.clients.consumer.StickyAssignor;
import org.apache.kafka.common.protocol.types.BoundField;
import org.apache.kafka.common.protocol.types.Field;
import org.apache.kafka.common.protocol.types.Schema;
import org.apache.kafka.common.protocol.types.Struct;
import org.apache.kafka.common.protocol.types.Type;

/** A message whose layouts are constants of a class, not schema files: sticky user data, and Connect's. */
final class StructCodec implements Codec {
    private static final JsonNodeFactory NODES = JsonNodeFactory.instance;
    private static final Map<Type, Scalar> SCALARS = Map.of(
            Type.INT16, new Scalar("int16", short.class),
            Type.INT32, new Scalar("int32", int.class),
            Type.INT64, new Scalar("int64", long.class),
            Type.STRING, new Scalar("string", String.class),
            Type.NULLABLE_BYTES, new Scalar("bytes", ByteBuffer.class));

    private record Scalar(String name, Class<?> javaType) {}

    private final List<Schema> versions;

    static boolean has(String name) {
        return name.endsWith("AssignorUserData") || name.startsWith("ConnectProtocol");
    }

    StructCodec(String name) throws Exception {
        versions = switch (name) {
            case "StickyAssignorUserData" -> userData(StickyAssignor.class);
            case "CooperativeStickyAssignorUserData" -> userData(CooperativeStickyAssignor.class);
            case "ConnectProtocolMetadata" -> connect(CONFIG_STATE_V0, CONFIG_STATE_V1, ALLOCATION_V1);
            case "ConnectProtocolAssignment" -> connect(ASSIGNMENT_V0, ASSIGNMENT_V1);
            default -> throw new IllegalArgumentException("unknown message " + name);
        };
    }

    private static List<Schema> userData(Class<?> assignor) throws Exception {
        var versions = new ArrayList<Schema>();
        for (var field : assignor.getDeclaredFields()) {
            if (field.getName().endsWith("USER_DATA_V" + versions.size())) {
                field.setAccessible(true);
                versions.add((Schema) field.get(null));
            }
        }
        return versions;
    }

    /**
     * Versions 1 and 2 have the same fields. Connect reads version 0 with them too, by letting the
     * last ones be missing; here each version has its own layout, so none may be.
     */
    private static List<Schema> connect(Schema v0, Schema... v1Parts) {
        var v1 = new Schema(Arrays.stream(v1Parts).flatMap(part -> Arrays.stream(part.fields())).map(f -> f.def).toArray(Field[]::new));
        return List.of(v0, v1, v1);
    }

    @Override
    public short minVersion() {
        return 0;
    }

    @Override
    public short maxVersion() {
        return (short) (versions.size() - 1);
    }

    @Override
    public byte[] encode(Object message, short version) {
        ByteBuffer dst = ByteBuffer.allocate(versions.get(version).sizeOf(message));
        versions.get(version).write(dst, message);
        return dst.array();
    }

    @Override
    public Object decode(ByteBuffer src, short version) {
        return versions.get(version).read(src);
    }

    @Override
    public Object fromJson(JsonNode value, short version) throws Exception {
        return fromJson(versions.get(version), value);
    }

    private static Object fromJson(Type type, JsonNode value) throws Exception {
        if (value.isNull()) {
            return null;
        }
        if (type instanceof Schema schema) {
            var struct = new Struct(schema);
            for (BoundField field : schema.fields()) {
                struct.set(field, fromJson(field.def.type, value.get(key(field))));
            }
            return struct;
        }
        if (type.isArray()) {
            Object[] array = new Object[value.size()];
            for (int i = 0; i < array.length; i++) {
                array[i] = fromJson(type.arrayElementType().get(), value.get(i));
            }
            return array;
        }
        return Values.fromJson(SCALARS.get(type).javaType(), value);
    }

    @Override
    public JsonNode toJson(Object value) throws Exception {
        if (value instanceof Struct struct) {
            var object = NODES.objectNode();
            for (BoundField field : struct.schema().fields()) {
                object.set(key(field), toJson(struct.get(field)));
            }
            return object;
        }
        if (value instanceof Object[] elements) {
            var array = NODES.arrayNode();
            for (Object element : elements) {
                array.add(toJson(element));
            }
            return array;
        }
        return Values.toJson(value);
    }

    @Override
    public JsonNode random(Filler filler, short version) {
        return random(filler, versions.get(version));
    }

    private static JsonNode random(Filler filler, Type type) {
        if (type.isNullable() && filler.oneIn(4)) {
            return NODES.nullNode();
        }
        if (type instanceof Schema schema) {
            var object = NODES.objectNode();
            for (BoundField field : schema.fields()) {
                object.set(key(field), random(filler, field.def.type));
            }
            return object;
        }
        if (type.isArray()) {
            return filler.array(false, () -> random(filler, type.arrayElementType().get()));
        }
        return filler.scalar(SCALARS.get(type).name());
    }

    private static String key(BoundField field) {
        return field.def.name.replaceAll("[-_]", "");
    }
}
