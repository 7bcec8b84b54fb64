import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.HashSet;
import java.util.Locale;
import java.util.Random;
import java.util.function.Supplier;

/** Makes random values from the schemas in Kafka's jars, so that kcodec has no say in them. */
final class Filler {
    private static final JsonNodeFactory NODES = JsonNodeFactory.instance;
    private static final String[] WIDE_CHARACTERS = {"\u00e9", "\u8a9e", "\ud83d\ude00", "\0"};
    private static final int[] TAG_KEYS = {0, 1, 2, 3, 127, 128, 16384, Integer.MAX_VALUE - 1};

    private final Random random;
    private JsonNode schema;
    private short version;

    Filler(Random random) {
        this.random = random;
    }

    JsonNode message(JsonNode schema, short version) {
        this.schema = schema;
        this.version = version;
        return struct(schema.path("fields"));
    }

    private JsonNode struct(JsonNode fields) {
        ObjectNode object = NODES.objectNode();
        var knownTags = new HashSet<Integer>();
        for (JsonNode field : fields) {
            knownTags.add(field.path("tag").asInt(-1));
            // The default of records is null, even where null cannot be written.
            boolean keepDefault = oneIn(field.has("tag") ? 3 : 10) && !field.get("type").asText().equals("records");
            if (has(field.path(field.has("versions") ? "versions" : "taggedVersions")) && !keepDefault) {
                object.set(field.get("name").asText().toLowerCase(Locale.ROOT), field(field));
            }
        }
        if (has(schema.path("flexibleVersions")) && oneIn(4)) {
            var tags = object.putArray("_tags");
            for (int key : TAG_KEYS) {
                if (!knownTags.contains(key) && oneIn(4)) {
                    tags.addObject().put("key", key).put("data", bytes(length()));
                }
            }
        }
        return object;
    }

    private JsonNode field(JsonNode field) {
        if (has(field.path("nullableVersions")) && oneIn(4)) {
            return NODES.nullNode();
        }
        String type = field.get("type").asText().replace("[]", "");
        boolean isStruct = Character.isUpperCase(type.charAt(0));
        Supplier<JsonNode> element = () -> isStruct ? struct(fieldsOf(type, field)) : scalar(type);
        return field.get("type").asText().startsWith("[]") ? array(!isStruct, element) : element.get();
    }

    private JsonNode fieldsOf(String type, JsonNode field) {
        for (JsonNode common : schema.path("commonStructs")) {
            if (common.get("name").asText().equals(type)) {
                return common.get("fields");
            }
        }
        return field.path("fields");
    }

    JsonNode array(boolean mayBeLong, Supplier<JsonNode> element) {
        var array = NODES.arrayNode();
        for (int n = mayBeLong ? length() : random.nextInt(4); n > 0; n--) {
            array.add(element.get());
        }
        return array;
    }

    JsonNode scalar(String type) {
        return switch (type) {
            case "bool" -> NODES.booleanNode(random.nextBoolean());
            case "int8" -> NODES.numberNode(signed(8));
            case "int16" -> NODES.numberNode(signed(16));
            case "uint16" -> NODES.numberNode(signed(16) & 0xffffL);
            case "int32" -> NODES.numberNode(signed(32));
            case "uint32" -> NODES.numberNode(signed(32) & 0xffffffffL);
            case "int64", "float64" -> NODES.numberNode(signed(64));
            case "uuid" -> NODES.binaryNode(bytes(16));
            case "bytes", "records" -> NODES.binaryNode(bytes(length()));
            case "string" -> NODES.textNode(string());
            default -> throw new IllegalArgumentException("unknown type " + type);
        };
    }

    private long signed(int bits) {
        long[] edges = {0, -1, Long.MIN_VALUE, Long.MAX_VALUE};
        return (oneIn(4) ? edges[random.nextInt(edges.length)] : random.nextLong()) >> (64 - bits);
    }

    private String string() {
        var s = new StringBuilder();
        boolean wide = oneIn(4);
        for (int n = length(); n > 0; n--) {
            s.append(wide && oneIn(2) ? WIDE_CHARACTERS[random.nextInt(WIDE_CHARACTERS.length)] : (char) (' ' + random.nextInt(95)));
        }
        return s.toString();
    }

    private byte[] bytes(int n) {
        byte[] b = new byte[n];
        random.nextBytes(b);
        return b;
    }

    /** Mostly short, and now and then about where a compact length needs a second byte. */
    private int length() {
        return oneIn(24) ? 125 + random.nextInt(5) : random.nextInt(9);
    }

    boolean oneIn(int n) {
        return random.nextInt(n) == 0;
    }

    private boolean has(JsonNode versions) {
        String range = versions.asText("none").trim();
        if (range.equals("none")) {
            return false;
        }
        String[] ends = range.replace("+", "-" + Short.MAX_VALUE).split("-");
        return Integer.parseInt(ends[0]) <= version && version <= Integer.parseInt(ends[ends.length - 1]);
    }
}
