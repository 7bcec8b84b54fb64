import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;
import java.util.Random;
import java.util.function.Supplier;

/**
 * Answers questions with Kafka's own classes: a line of JSON in, a line of JSON out.
 *
 * <p>What Kafka's code throws is an answer, "refused". What this program's own code throws ends the
 * process, so that a mistake here cannot pass for Kafka's verdict.
 */
public final class Oracle {
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final Map<String, Codec> CODECS = new HashMap<>();

    public static void main(String[] args) throws Exception {
        var in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line; (line = in.readLine()) != null; ) {
            ObjectNode answer = JSON.createObjectNode();
            try {
                answer(JSON.readTree(line), answer);
            } catch (Refusal e) {
                answer.removeAll().put("refused", e.getCause().toString());
            }
            System.out.write(JSON.writeValueAsBytes(answer));
            System.out.write('\n');
            System.out.flush();
        }
    }

    private static void answer(JsonNode question, ObjectNode answer) throws Exception {
        String op = question.get("op").asText();
        switch (op) {
            case "writeBatch" -> answer.put("bytes", Batches.write(question.get("batch")));
            case "readBatches" -> answer.set("batches", Batches.read(bytes(question)));
            case "metadataRecord" -> MetadataRecords.copy(bytes(question), answer);
            default -> answerAboutMessage(op, question, answer);
        }
    }

    private static void answerAboutMessage(String op, JsonNode question, ObjectNode answer) throws Exception {
        Codec codec;
        try {
            codec = codec(question.get("message").asText());
        } catch (ClassNotFoundException e) {
            if (!op.equals("versions")) throw e;
            answer.put("min", 0).put("max", -1);
            return;
        }
        short version = (short) question.path("version").asInt();
        switch (op) {
            case "versions" -> answer.put("min", codec.minVersion()).put("max", codec.maxVersion());
            case "encode" -> {
                Object message = codec.fromJson(question.get("value"), version);
                answer.put("bytes", ask(() -> codec.encode(message, version)));
            }
            case "decode" -> {
                ByteBuffer src = ByteBuffer.wrap(bytes(question));
                answer.set("value", codec.toJson(ask(() -> codec.decode(src, version))));
                answer.put("rest", src.remaining());
            }
            case "refuse" -> answer.put("bytes",
                    Refusals.refuse(question.path("key").asInt(), version, bytes(question), question.get("code").shortValue(), codec));
            case "random" -> {
                // Random scrambles a small seed badly, so take its first number as the seed.
                var random = new Random(new Random(question.path("seed").asLong()).nextLong());
                Object message = codec.fromJson(codec.random(new Filler(random), version), version);
                answer.put("bytes", codec.encode(message, version));
                answer.set("value", codec.toJson(message));
            }
            default -> throw new IllegalArgumentException("unknown op " + op);
        }
    }

    private static byte[] bytes(JsonNode question) throws Exception {
        return question.has("bytes") ? question.get("bytes").binaryValue() : new byte[0];
    }

    private static Codec codec(String name) throws Exception {
        if (!CODECS.containsKey(name)) {
            CODECS.put(name, StructCodec.has(name) ? new StructCodec(name) : new MessageCodec(name));
        }
        return CODECS.get(name);
    }

    /** Runs a call into Kafka, and turns its failure into a Refusal. */
    static <T> T ask(Supplier<T> kafka) {
        try {
            return kafka.get();
        } catch (RuntimeException | OutOfMemoryError e) {
            throw new Refusal(e);
        }
    }

    private static final class Refusal extends RuntimeException {
        Refusal(Throwable cause) {
            super(null, cause, false, false);
        }
    }
}
