import com.fasterxml.jackson.databind.JsonNode;
import java.nio.ByteBuffer;

/**
 * Kafka's code for one message, and the way between its objects and JSON.
 *
 * <p>Kafka's own JSON form leaves out records, unknown tags and the defaults of absent fields, so
 * this one differs: a key is a field's name in lower case, bytes and uuids are base64, a float64 is
 * its bits, and a struct's unknown tags are a list of {key, data} under "_tags".
 */
interface Codec {
    short minVersion();

    short maxVersion();

    byte[] encode(Object message, short version);

    Object decode(ByteBuffer src, short version);

    /** Builds a message. Fields that the value lacks keep their defaults. */
    Object fromJson(JsonNode value, short version) throws Exception;

    JsonNode toJson(Object message) throws Exception;

    /** Makes a value that is valid at the version, from Kafka's description of the message. */
    JsonNode random(Filler filler, short version);
}
