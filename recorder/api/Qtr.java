package qtrtrace;

/**
 * Marks moments and spans in a recording, and starts and stops it. Without the agent every method
 * does nothing. All are thread-safe.
 *
 * <pre>{@code
 * try (Qtr.Span span = Qtr.span("checkout")) {
 *     cart.checkOut();
 * }
 * }</pre>
 */
public final class Qtr {
    private static final boolean ATTACHED = findAgent();
    private static final Span NO_SPAN = new Span();

    /** A stretch of the run that has a name. */
    public static final class Span implements AutoCloseable {
        // Volatile, as another thread may close it. 0 unless it is open and being recorded.
        private volatile long token;

        private Span() {}

        boolean isRecorded() {
            return token != 0;
        }

        /** Ends the span. Any thread may call it, and only the first call counts. */
        @Override
        public void close() {
            long open = token == 0 ? 0 : takeToken();
            if (open != 0) end0(open);
        }

        private synchronized long takeToken() {
            long open = token;
            token = 0;
            return open;
        }
    }

    private Qtr() {}

    /** Whether this JVM runs under the agent, paused or not. */
    public static boolean isAttached() {
        return ATTACHED;
    }

    /** Names this moment, for {@code --since mark:NAME} and the like. */
    public static void mark(String name) {
        if (ATTACHED) mark0(String.valueOf(name));
    }

    /** Begins a span that covers what this thread does. Spans may nest. */
    public static Span span(String name) {
        return begin(name, false);
    }

    /** Begins a span that covers what every thread does, as for an iteration or a test. */
    public static Span spanAllThreads(String name) {
        return begin(name, true);
    }

    /**
     * Starts recording, into a new file if there was an earlier recording.
     *
     * @return whether the JVM is now being recorded; the agent's reason if not goes to stderr
     */
    public static boolean start() {
        return ATTACHED && succeeded("start", start0());
    }

    /**
     * Stops recording and completes the trace. The program carries on.
     *
     * @return false without the agent, or if it failed; its reason then goes to stderr
     */
    public static boolean stop() {
        return ATTACHED && succeeded("stop", stop0());
    }

    private static Span begin(String name, boolean allThreads) {
        if (!ATTACHED) return NO_SPAN;
        Span span = new Span(); // First, so that it is no part of what the span allocates.
        span.token = begin0(String.valueOf(name), allThreads);
        return span;
    }

    // A recording that fails must not end the program.
    private static boolean succeeded(String action, String whyNot) {
        if (whyNot != null) System.err.println("qtrtrace: cannot " + action + ": " + whyNot);
        return whyNot == null;
    }

    private static boolean findAgent() {
        try {
            if (!isAttached0()) return false;
            // Linking a native method allocates, which would count in the first span.
            end0(0);
            mark0(null);
            return true;
        } catch (UnsatisfiedLinkError noAgent) {
            return false;
        }
    }

    private static native boolean isAttached0();

    /** Does nothing for null. */
    private static native void mark0(String name);

    /** Returns 0 if nothing is being recorded. */
    private static native long begin0(String name, boolean allThreads);

    /** Does nothing for 0. */
    private static native void end0(long token);

    /** This and the next return null, or else why they failed. */
    private static native String start0();

    private static native String stop0();
}
