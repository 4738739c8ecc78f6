import com.fasterxml.jackson.databind.MapperFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.json.JsonMapper;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** One unit takes a discussion from objects to JSON, to a tree, to objects and to JSON again. */
public final class JacksonWorkload {
    public static final class Post {
        public String author;
        public String text;
        public Map<String, Integer> votes = new TreeMap<>();
        public List<Post> replies = new ArrayList<>();
    }

    static Post post(Seeded seeded, int depth) {
        Post post = new Post();
        post.author = seeded.word();
        post.text = seeded.words(8);
        for (int i = seeded.below(4); i > 0; i--) post.votes.put(seeded.word(), seeded.below(1000));
        for (int i = 0; i < depth; i++) post.replies.add(post(seeded, depth - 1));
        return post;
    }

    public static void main(String[] args) throws Exception {
        Harness harness = new Harness(args);
        ObjectMapper mapper =
                JsonMapper.builder().enable(MapperFeature.SORT_PROPERTIES_ALPHABETICALLY).build();
        Digest all = harness.parallel(unit -> {
            String json = mapper.writeValueAsString(post(new Seeded(unit), 4));
            Digest digest = new Digest();
            mapper.writeValue(digest, mapper.treeToValue(mapper.readTree(json), Post.class));
            return digest;
        });
        harness.report("jackson", "bytes=" + all.count, all);
    }
}
