import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import java.lang.reflect.Field;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.protocol.Message;
import org.apache.kafka.common.protocol.types.RawTaggedField;
import org.apache.kafka.common.record.*;
import org.apache.kafka.common.record.internal.*;
import org.apache.kafka.common.utils.Utils;

/** Copies between Kafka's generated classes and the JSON that {@link Codec} describes. */
final class Values {
    private static final JsonNodeFactory NODES = JsonNodeFactory.instance;

    /** The fields that come from the schema: of a generated class's, only they have no modifier. */
    private static final ClassValue<List<Field>> FIELDS = new ClassValue<>() {
        @Override
        protected List<Field> computeValue(Class<?> type) {
            var fields = Arrays.stream(type.getDeclaredFields()).filter(f -> f.getModifiers() == 0).toList();
            fields.forEach(f -> f.setAccessible(true));
            return fields;
        }
    };

    static JsonNode toJson(Object value) throws Exception {
        if (value == null) return NODES.nullNode();
        if (value instanceof Boolean b) return NODES.booleanNode(b);
        if (value instanceof Double d) return NODES.numberNode(Double.doubleToRawLongBits(d));
        if (value instanceof Number n) return NODES.numberNode(n.longValue());
        if (value instanceof String s) return NODES.textNode(s);
        if (value instanceof byte[] b) return NODES.binaryNode(b);
        if (value instanceof ByteBuffer b) return toJson(Utils.toArray(b));
        if (value instanceof MemoryRecords r) return toJson(r.buffer());
        if (value instanceof Uuid id) {
            return toJson(ByteBuffer.allocate(16).putLong(id.getMostSignificantBits()).putLong(id.getLeastSignificantBits()).array());
        }
        if (value instanceof Collection<?> elements) {
            var array = NODES.arrayNode();
            for (Object element : elements) {
                array.add(toJson(element));
            }
            return array;
        }
        var object = NODES.objectNode();
        for (Field field : FIELDS.get(value.getClass())) {
            object.set(key(field), toJson(field.get(value)));
        }
        var tags = object.putArray("_tags");
        for (RawTaggedField tag : ((Message) value).unknownTaggedFields()) {
            tags.addObject().put("key", Integer.toUnsignedLong(tag.tag())).put("data", tag.data());
        }
        return object;
    }

    static Object fromJson(Type type, JsonNode value) throws Exception {
        if (value.isNull()) return null;
        if (type == boolean.class || type == Boolean.class) return value.booleanValue();
        if (type == byte.class || type == Byte.class) return (byte) value.intValue();
        if (type == short.class || type == Short.class) return value.shortValue();
        if (type == int.class || type == Integer.class) return value.intValue();
        if (type == long.class || type == Long.class) return value.longValue();
        if (type == double.class || type == Double.class) return Double.longBitsToDouble(value.longValue());
        if (type == String.class) return value.textValue();
        if (type == byte[].class) return value.binaryValue();
        if (type == ByteBuffer.class) return ByteBuffer.wrap(value.binaryValue());
        if (type == BaseRecords.class) return MemoryRecords.readableRecords(ByteBuffer.wrap(value.binaryValue()));
        if (type == Uuid.class) {
            ByteBuffer id = ByteBuffer.wrap(value.binaryValue());
            return new Uuid(id.getLong(), id.getLong());
        }
        if (type instanceof ParameterizedType list) return fill(new ArrayList<>(), list, value);

        var named = (Class<?>) type;
        Object object = named.getConstructor().newInstance();
        if (object instanceof Collection<?> keyed) return fill(keyed, (ParameterizedType) named.getGenericSuperclass(), value);
        for (Field field : FIELDS.get(named)) {
            if (value.has(key(field))) {
                field.set(object, fromJson(field.getGenericType(), value.get(key(field))));
            }
        }
        for (JsonNode tag : value.path("_tags")) {
            ((Message) object).unknownTaggedFields().add(new RawTaggedField(tag.get("key").intValue(), tag.get("data").binaryValue()));
        }
        return object;
    }

    @SuppressWarnings("unchecked")
    private static Collection<?> fill(Collection<?> collection, ParameterizedType type, JsonNode array) throws Exception {
        for (JsonNode element : array) {
            ((Collection<Object>) collection).add(fromJson(type.getActualTypeArguments()[0], element));
        }
        return collection;
    }

    private static String key(Field field) {
        return field.getName().toLowerCase(Locale.ROOT);
    }
}
