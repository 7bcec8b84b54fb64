import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.message.*;
import org.apache.kafka.common.protocol.*;
import org.apache.kafka.common.record.TimestampType;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.utils.*;
import org.apache.kafka.common.utils.internals.*;

/** Times Kafka's own classes, for the benchmark. ../peer.go describes the dialogue. */
final class Peer {
    static Object sink; // keeps the compiler from dropping a message

    public static void main(String[] args) throws IOException {
        var jobs = new HashMap<String, LongSupplier>();
        var in = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = in.readLine()) != null; ) {
            String[] request = line.split(" ", 2);
            if (!jobs.containsKey(request[1])) {
                jobs.put(request[1], newJob(request[1].split(" ")));
            }
            LongSupplier job = jobs.get(request[1]);
            long calls = Long.parseLong(request[0]), sum = job.getAsLong(), start = System.nanoTime();
            for (long i = 0; i < calls; i++) {
                sum = job.getAsLong();
            }
            long elapsed = System.nanoTime() - start;
            System.out.println(elapsed + " " + sum);
        }
    }

    static LongSupplier newJob(String[] words) throws IOException {
        Path file = Path.of(words[3]);
        var items = new ArrayList<byte[]>();
        for (var data = ByteBuffer.wrap(Files.readAllBytes(file)); data.hasRemaining(); ) {
            items.add(new byte[data.getInt()]);
            data.get(items.get(items.size() - 1));
        }
        short version = Short.parseShort(words[2]);
        return switch (words[0]) {
            case "decode" -> decode(type(words[1]), version, items);
            case "encode" -> encode(type(words[1]), version, items);
            case "read" -> read(items.get(0));
            case "compress" -> {
                Files.write(file, compress(items.get(0), Compression.of(words[1]).build()));
                yield () -> 0;
            }
            default -> throw new IllegalArgumentException(words[0]);
        };
    }

    static Supplier<Message> type(String name) {
        return switch (name) {
            case "OffsetCommitRequest" -> OffsetCommitRequestData::new;
            case "JoinGroupResponse" -> JoinGroupResponseData::new;
            case "MetadataResponse" -> MetadataResponseData::new;
            case "FetchResponse" -> FetchResponseData::new;
            default -> throw new IllegalArgumentException(name);
        };
    }

    static LongSupplier decode(Supplier<Message> type, short version, List<byte[]> bodies) {
        return () -> {
            long sum = 0;
            for (byte[] body : bodies) {
                Message message = type.get();
                var buffer = ByteBuffer.wrap(body);
                message.read(new ByteBufferAccessor(buffer), version);
                sink = message;
                sum += buffer.position();
            }
            return sum;
        };
    }

    static LongSupplier encode(Supplier<Message> type, short version, List<byte[]> bodies) {
        var messages = new ArrayList<Message>();
        var out = ByteBuffer.allocate(1 << 20);
        for (byte[] body : bodies) {
            Message message = type.get();
            message.read(new ByteBufferAccessor(ByteBuffer.wrap(body)), version);
            if (!write(message, version, out).equals(ByteBuffer.wrap(body))) {
                throw new IllegalStateException("Java writes other bytes");
            }
            messages.add(message);
        }
        return () -> {
            long sum = 0;
            for (Message message : messages) {
                sum += write(message, version, out).limit();
            }
            return sum;
        };
    }

    static ByteBuffer write(Message message, short version, ByteBuffer out) {
        var cache = new ObjectSerializationCache();
        message.size(cache, version); // write takes its strings from the cache
        message.write(new ByteBufferAccessor(out.clear()), cache, version);
        return out.flip();
    }

    /** Reads as the consumer does, up to where it would call the deserializers. */
    static LongSupplier read(byte[] set) {
        var buffers = BufferSupplier.create();
        return () -> {
            long sum = 0;
            for (var batch : MemoryRecords.readableRecords(ByteBuffer.wrap(set)).batches()) {
                batch.ensureValid();
                try (var records = batch.streamingIterator(buffers)) {
                    while (records.hasNext()) {
                        var r = records.next();
                        sum += r.offset() + Math.max(r.keySize(), 0) + r.valueSize() + r.headers().length;
                    }
                }
            }
            return sum;
        };
    }

    /** Writes each batch again, with the builder that the producer uses. */
    static byte[] compress(byte[] set, Compression codec) {
        var out = new ByteArrayOutputStream();
        for (var batch : MemoryRecords.readableRecords(ByteBuffer.wrap(set)).batches()) {
            var builder = MemoryRecords.builder(ByteBuffer.allocate(1 << 16), codec, TimestampType.CREATE_TIME, batch.baseOffset());
            batch.forEach(builder::append);
            out.writeBytes(Utils.toArray(builder.build().buffer()));
        }
        return out.toByteArray();
    }
}
