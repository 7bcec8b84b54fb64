import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.kafka.clients.consumer.CooperativeStickyAssignor;
import org.apache.kafka.clients.consumer.StickyAssignor;
import org.apache.kafka.common.protocol.types.BoundField;
import org.apache.kafka.common.protocol.types.Schema;
import org.apache.kafka.common.protocol.types.Struct;
import org.apache.kafka.common.protocol.types.Type;

/** The user data of a sticky assignor, whose layouts are constants of its class, not schema files. */
final class AssignorCodec implements Codec {
    private static final JsonNodeFactory NODES = JsonNodeFactory.instance;

    private final List<Schema> versions = new ArrayList<>();

    AssignorCodec(String name) throws Exception {
        Class<?> assignor = name.startsWith("Cooperative") ? CooperativeStickyAssignor.class : StickyAssignor.class;
        for (var field : assignor.getDeclaredFields()) {
            if (field.getName().endsWith("USER_DATA_V" + versions.size())) {
                field.setAccessible(true);
                versions.add((Schema) field.get(null));
            }
        }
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
    public Object fromJson(JsonNode value, short version) {
        return fromJson(versions.get(version), value);
    }

    private static Object fromJson(Type type, JsonNode value) {
        if (type instanceof Schema schema) {
            var struct = new Struct(schema);
            for (BoundField field : schema.fields()) {
                struct.set(field, fromJson(field.def.type, value.get(key(field))));
            }
            return struct;
        }
        if (type.isArray()) {
            Object[] array = new Object[value.size()];
            Arrays.setAll(array, i -> fromJson(type.arrayElementType().get(), value.get(i)));
            return array;
        }
        return type == Type.STRING ? value.textValue() : (Object) value.intValue();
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
        return filler.scalar(type == Type.STRING ? "string" : "int32");
    }

    private static String key(BoundField field) {
        return field.def.name.replace("_", "");
    }
}
