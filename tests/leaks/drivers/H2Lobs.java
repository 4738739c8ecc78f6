import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.SQLException;

/** Overwrites one large value in a database in memory. */
public final class H2Lobs {
    public static void main(String[] args) throws SQLException {
        try (Connection db = DriverManager.getConnection("jdbc:h2:mem:files")) {
            db.createStatement().execute("create table file(id int primary key, content blob)");
            PreparedStatement save = db.prepareStatement("merge into file values (1, ?)");
            for (int i = 0; i < 2000; i++) {
                save.setBytes(1, new byte[5000]);
                save.executeUpdate(); // feeds
            }
        }
    }
}
