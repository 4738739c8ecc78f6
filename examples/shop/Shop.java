import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;

/**
 * A small web shop whose objects have very different lives. Requests die at once, carts last for a
 * visit, sessions until the cache evicts them, and products for ever. It also leaks: each order
 * subscribes to price changes and never unsubscribes.
 */
public final class Shop {
    static final int PRODUCTS = 2_000;
    static final int CUSTOMERS = 1_500;
    static final int CACHED_SESSIONS = 1_000;

    static final class Product {
        final String name;
        final int cents;

        Product(String name, int cents) {
            this.name = name;
            this.cents = cents;
        }
    }

    static final class Request {
        final int customer;
        final int product;
        final boolean checksOut;

        Request(String url) {
            String[] parts = url.split("/");
            customer = Integer.parseInt(parts[0]);
            product = Integer.parseInt(parts[1]);
            checksOut = parts[2].equals("checkout");
        }
    }

    static final class Session {
        final byte[] token = new byte[256];
        Cart cart;
    }

    /** A cart and its lines point at each other, so they can only die together. */
    static final class Cart {
        final List<Line> lines = new ArrayList<>();
    }

    static final class Line {
        final Cart cart;
        final Product product;

        Line(Cart cart, Product product) {
            this.cart = cart;
            this.product = product;
        }
    }

    static final class PriceAlert {
        final char[] receipt;

        PriceAlert(char[] receipt) {
            this.receipt = receipt;
        }
    }

    static final class SessionCache extends LinkedHashMap<Integer, Session> {
        SessionCache() {
            super(16, 0.75f, true);
        }

        @Override
        protected boolean removeEldestEntry(Map.Entry<Integer, Session> eldest) {
            return size() > CACHED_SESSIONS;
        }
    }

    static final List<PriceAlert> subscribers = new ArrayList<>();

    final List<Product> catalog = new ArrayList<>();
    final SessionCache sessions = new SessionCache();
    long revenue;

    void serve(Request request) {
        Session session = sessions.computeIfAbsent(request.customer, customer -> new Session());
        if (session.cart == null) session.cart = new Cart();
        session.cart.lines.add(new Line(session.cart, catalog.get(request.product)));
        if (request.checksOut) checkOut(session);
    }

    void checkOut(Session session) {
        StringBuilder text = new StringBuilder();
        for (Line line : session.cart.lines) {
            revenue += line.product.cents;
            text.append(line.product.name).append(' ').append(line.product.cents).append('\n');
        }
        char[] receipt = new char[text.length()];
        text.getChars(0, receipt.length, receipt, 0);
        subscribers.add(new PriceAlert(receipt));
        session.cart = null;
    }

    public static void main(String[] args) {
        int requests = args.length > 0 ? Integer.parseInt(args[0]) : 200_000;
        Random random = new Random(1);
        Shop shop = new Shop();
        for (int i = 0; i < PRODUCTS; i++) {
            shop.catalog.add(new Product("product-" + i, 100 + random.nextInt(9_900)));
        }
        for (int i = 0; i < requests; i++) {
            String action = random.nextInt(8) == 0 ? "checkout" : "add";
            shop.serve(new Request(
                    random.nextInt(CUSTOMERS) + "/" + random.nextInt(PRODUCTS) + "/" + action));
        }
        System.out.printf("%d requests, %d orders, revenue %d%n",
                requests, subscribers.size(), shop.revenue / 100);
    }
}
