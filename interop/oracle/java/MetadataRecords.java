import com.fasterxml.jackson.databind.node.ObjectNode;
import java.nio.ByteBuffer;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.protocol.ObjectSerializationCache;
import org.apache.kafka.metadata.MetadataRecordSerde;
import org.apache.kafka.server.common.ApiMessageAndVersion;

/** The values of the records in KRaft's log, which have a frame version, a type and a version in front. */
final class MetadataRecords {
    private static final MetadataRecordSerde SERDE = new MetadataRecordSerde();

    /** Reads a value as a controller does, and writes it again. */
    static void copy(byte[] value, ObjectNode answer) {
        ApiMessageAndVersion record = Oracle.ask(() -> SERDE.read(new ByteBufferAccessor(ByteBuffer.wrap(value)), value.length));
        answer.put("message", record.message().getClass().getSimpleName());
        answer.put("version", record.version());
        answer.put("bytes", Oracle.ask(() -> write(record)));
    }

    private static byte[] write(ApiMessageAndVersion record) {
        var cache = new ObjectSerializationCache();
        ByteBuffer dst = ByteBuffer.allocate(SERDE.recordSize(record, cache));
        SERDE.write(record, cache, new ByteBufferAccessor(dst));
        return dst.array();
    }
}
