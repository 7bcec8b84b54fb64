import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.record.*;
import org.apache.kafka.common.record.internal.*;
import org.apache.kafka.common.utils.Utils;

/** Writes and reads record batches, in the JSON form of the Go type oracle.Batch. */
final class Batches {
    static byte[] write(JsonNode batch) throws IOException {
        boolean appendTime = batch.get("LogAppendTime").booleanValue();
        MemoryRecordsBuilder builder = MemoryRecords.builder(
                ByteBuffer.allocate(1024),
                (byte) batch.get("Magic").intValue(),
                Compression.of(batch.get("Compression").asText()).build(),
                appendTime ? TimestampType.LOG_APPEND_TIME : TimestampType.CREATE_TIME,
                batch.get("BaseOffset").longValue(),
                appendTime ? batch.get("Records").get(0).get("Timestamp").longValue() : RecordBatch.NO_TIMESTAMP,
                batch.get("ProducerID").longValue(),
                batch.get("ProducerEpoch").shortValue(),
                batch.get("BaseSequence").intValue(),
                batch.get("Transactional").booleanValue(),
                false,
                batch.get("LeaderEpoch").intValue());
        for (JsonNode record : batch.get("Records")) {
            var headers = new ArrayList<Header>();
            for (JsonNode header : record.path("Headers")) {
                headers.add(new RecordHeader(header.get("Key").textValue(), header.get("Value").binaryValue()));
            }
            builder.appendWithOffset(
                    record.get("Offset").longValue(),
                    record.get("Timestamp").longValue(),
                    record.get("Key").binaryValue(),
                    record.get("Value").binaryValue(),
                    headers.toArray(new Header[0]));
        }
        return Utils.toArray(builder.build().buffer());
    }

    static JsonNode read(byte[] set) {
        return Oracle.ask(() -> {
            ArrayNode batches = JsonNodeFactory.instance.arrayNode();
            for (RecordBatch batch : MemoryRecords.readableRecords(ByteBuffer.wrap(set)).batches()) {
                batch.ensureValid();
                ArrayNode records = batches.addObject()
                        .put("Magic", batch.magic())
                        .put("Compression", batch.compressionType().name)
                        .put("BaseOffset", batch.baseOffset())
                        .put("LeaderEpoch", batch.partitionLeaderEpoch())
                        .put("ProducerID", batch.producerId())
                        .put("ProducerEpoch", batch.producerEpoch())
                        .put("BaseSequence", batch.baseSequence())
                        .put("Transactional", batch.isTransactional())
                        .put("LogAppendTime", batch.timestampType() == TimestampType.LOG_APPEND_TIME)
                        .put("LastOffset", batch.lastOffset())
                        .put("MaxTimestamp", batch.maxTimestamp())
                        .putArray("Records");
                for (var record : batch) {
                    record.ensureValid();
                    var object = records.addObject()
                            .put("Offset", record.offset())
                            .put("Timestamp", record.timestamp())
                            .put("Key", Utils.toNullableArray(record.key()))
                            .put("Value", Utils.toNullableArray(record.value()));
                    for (Header header : record.headers()) {
                        object.withArray("Headers").addObject().put("Key", header.key()).put("Value", header.value());
                    }
                }
            }
            return batches;
        });
    }
}
