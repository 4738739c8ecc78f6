import io.netty.bootstrap.Bootstrap;
import io.netty.channel.Channel;
import io.netty.channel.pool.AbstractChannelPoolHandler;
import io.netty.channel.pool.SimpleChannelPool;

/** Opens and closes channel pools, which never connect. */
public final class NettyPools {
    static final class Handler extends AbstractChannelPoolHandler {
        @Override
        public void channelCreated(Channel channel) {}
    }

    public static void main(String[] args) {
        for (int i = 0; i < 20_000; i++) {
            new SimpleChannelPool(new Bootstrap(), new Handler()).close(); // feeds
        }
    }
}
