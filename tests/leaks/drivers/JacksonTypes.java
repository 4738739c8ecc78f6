import com.fasterxml.jackson.databind.JavaType;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;

/** Reads values of ever new generic types with one mapper. */
public final class JacksonTypes {
    public static final class Row<A, B, C, D> {
        public A first;
    }

    static final ObjectMapper MAPPER = new ObjectMapper();
    static final Class<?>[] CELLS = {
        String.class, Integer.class, Long.class, Double.class, Float.class,
        Short.class, Byte.class, Boolean.class, Character.class, Number.class
    };

    public static void main(String[] args) throws IOException {
        for (int i = 0; i < 8000; i++) {
            Class<?>[] cells = {CELLS[i % 10], CELLS[i / 10 % 10], CELLS[i / 100 % 10], CELLS[i / 1000]};
            JavaType type = MAPPER.getTypeFactory().constructParametricType(Row.class, cells);
            MAPPER.readValue("{}", type); // feeds
        }
    }
}
