import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Objects whose numbers, lifetimes, holders and deaths the tests know. Each has its own class. */
public final class Lives {
    static final int ROUNDS = 1000;
    static final int RING = 100;
    static final int CHAIN = 50;

    /** Dies in the frame that makes it. */
    static final class Temporary {
        int value;
    }

    /** Is returned, and dies in the caller. */
    static final class Returned {
        int value;
    }

    /** Sits in a ring buffer for RING rounds. */
    static final class Ringed {}

    /** Never dies. */
    static final class Kept {}

    /** Two of these point at each other, and die when a static field is cleared. */
    static final class Twin {
        Twin other;
    }

    static final class Link {
        final Link next;

        Link(Link next) {
            this.next = next;
        }
    }

    /** Alone holds a chain and 4 MiB, which makes the peak; shares `common` with `rival`. */
    static final class Owner {
        Link chain;
        long[] own;
        Object common;
    }

    static final class Common {}

    /** Written once, then held while 1 MiB is allocated. */
    static final class Idle {
        int value;
    }

    /** Held as long, but read again at the end. */
    static final class Busy {
        int value;
    }

    /** One field of each stability. */
    static final class Slots {
        final Object stable = new Object();
        Object serial;
        Object unstable;
    }

    static final Ringed[] ring = new Ringed[RING];
    static final List<Kept> kept = new ArrayList<>(ROUNDS);
    static Twin twins;
    static Owner owner;
    static Object rival;
    static Object spike;
    static Idle idle;
    static Busy busy;
    static int sum;

    static void useTemporary() {
        Temporary temporary = new Temporary();
        temporary.value = sum;
        sum += temporary.value + 1;
    }

    static Returned makeReturned() {
        return new Returned();
    }

    static void useReturned() {
        Returned returned = makeReturned();
        sum += returned.value;
    }

    static void fillRing() {
        for (int i = 0; i < 10 * ROUNDS; i++) ring[i % RING] = new Ringed();
        Arrays.fill(ring, null);
    }

    static void makeTwins() {
        twins = new Twin();
        twins.other = new Twin();
        twins.other.other = twins;
    }

    static void dropTwins() {
        twins = null;
    }

    static void copyOnce(short[] source) {
        sum += Arrays.copyOf(source, 8).length;
    }

    static void copyTwice(short[] source) {
        sum += Arrays.copyOf(source, 8).length + Arrays.copyOf(source, 8).length;
    }

    static void makeOwner() {
        owner = new Owner();
        for (int i = 0; i < CHAIN; i++) owner.chain = new Link(owner.chain);
        owner.own = new long[(4 << 20) / 8 - 2];
        owner.common = new Common();
        rival = owner.common;
        spike = new byte[100_000];  // Makes the peak fall here.
        spike = null;
    }

    static void dropOwner() {
        owner.chain = null;
        owner = null;
    }

    static void drag() {
        idle = new Idle();
        idle.value = 1;
        busy = new Busy();
        for (int i = 0; i < 1024; i++) sum += new float[252].length;
        sum += busy.value;
        idle = null;
        busy = null;
    }

    static void changeSlots() {
        Slots slots = new Slots();
        for (int i = 0; i < 10; i++) {
            slots.serial = new Object();
            rival = new Object();
            slots.unstable = rival;
        }
    }

    public static void main(String[] args) {
        int extra = args.length;
        short[] source = new short[4];
        for (int i = 0; i < ROUNDS; i++) {
            for (int j = 0; j <= extra; j++) useTemporary();
            useReturned();
            kept.add(new Kept());
            makeTwins();
            dropTwins();
            copyOnce(source);
            copyTwice(source);
        }
        fillRing();
        makeOwner();
        dropOwner();
        drag();
        changeSlots();
    }
}
