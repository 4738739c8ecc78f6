import com.jayway.jsonpath.JsonPath;
import java.util.Collections;
import java.util.Map;

/** Reads with ever new paths, which a bounded cache is to forget. */
public final class JsonPathQueries {
    public static void main(String[] args) {
        long sum = 0;
        for (int i = 0; i < 6000; i++) {
            Map<String, Integer> record = Collections.singletonMap("field" + i, i);
            sum += JsonPath.<Integer>read(record, "$.field" + i); // feeds
        }
        System.out.println(sum);
    }
}
