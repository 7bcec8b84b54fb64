import java.nio.ByteBuffer;
import java.util.Arrays;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.AbstractRequest;
import org.apache.kafka.common.requests.AbstractResponse;
import org.apache.kafka.common.requests.RequestAndSize;

/** Has Kafka's request classes build the response that refuses a request. */
final class Refusals {
    /** Returns the body of the response, or null if Kafka sends none. */
    static byte[] refuse(int key, short version, byte[] body, short code, Codec responses) throws Exception {
        // Kafka 3 parses from a ByteBuffer, and later releases from a Readable.
        var parse = Arrays.stream(AbstractRequest.class.getMethods()).filter(m -> m.getName().equals("parseRequest")).findAny().get();
        ByteBuffer buffer = ByteBuffer.wrap(body);
        Object src = parse.getParameterTypes()[2] == ByteBuffer.class ? buffer : new ByteBufferAccessor(buffer);
        AbstractRequest request = ((RequestAndSize) parse.invoke(null, ApiKeys.forId(key), version, src)).request;
        return Oracle.ask(() -> {
            AbstractResponse response = request.getErrorResponse(0, Errors.forCode(code).exception());
            return response == null ? null : responses.encode(response.data(), version);
        });
    }
}
