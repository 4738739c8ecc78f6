import com.google.monitoring.runtime.instrumentation.AllocationRecorder;
import com.google.monitoring.runtime.instrumentation.Sampler;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * A callback for Google's allocation-instrumenter that logs each allocation's type, length and
 * size. It is meant to be a fair peer, so it writes 12 binary bytes to a buffer of the thread's own.
 */
public final class AllocationLog implements Sampler {
    private static final int RECORD_BYTES = 12;

    private final FileOutputStream file;
    private final Map<String, Integer> types = new ConcurrentHashMap<>();
    private final AtomicInteger nextType = new AtomicInteger();
    private final Queue<ByteBuffer> buffers = new ConcurrentLinkedQueue<>();
    private final ThreadLocal<ByteBuffer> ownBuffer = new ThreadLocal<ByteBuffer>() {
        @Override protected ByteBuffer initialValue() {
            ByteBuffer buffer = ByteBuffer.allocate(RECORD_BYTES * 4096);
            buffers.add(buffer);
            return buffer;
        }
    };

    private AllocationLog(String path) throws IOException {
        file = new FileOutputStream(path);
    }

    @Override public void sampleAllocation(int length, String type, Object object, long size) {
        Integer index = types.get(type);
        if (index == null) types.put(type, index = nextType.getAndIncrement());
        ByteBuffer buffer = ownBuffer.get();
        buffer.putInt(index).putInt(length).putInt((int) size);
        if (!buffer.hasRemaining()) flush(buffer);
    }

    private synchronized void flush(ByteBuffer buffer) {
        try {
            file.write(buffer.array(), 0, buffer.position());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        buffer.clear();
    }

    public static void premain(String path) throws IOException {
        AllocationLog log = new AllocationLog(path);
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            AllocationRecorder.removeSampler(log);
            log.buffers.forEach(log::flush);
        }));
        AllocationRecorder.addSampler(log);
    }
}
