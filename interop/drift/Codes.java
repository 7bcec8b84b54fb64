import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;

/** Prints a release's API keys, then its error codes, as two lists in the form of schemas/codes. */
public final class Codes {
    public static void main(String[] args) {
        var keys = new java.util.StringJoiner(",", "[", "]");
        for (ApiKeys key : ApiKeys.values()) {
            keys.add("{\"key\":" + key.id + ",\"name\":\"" + key.name + "\"}");
        }
        var codes = new java.util.StringJoiner(",", "[", "]");
        for (Errors error : Errors.values()) {
            boolean retriable = error.exception() instanceof RetriableException;
            codes.add("{\"code\":" + error.code() + ",\"name\":\"" + error.name() + "\",\"retriable\":" + retriable + "}");
        }
        System.out.println(keys + "\n" + codes);
    }
}
