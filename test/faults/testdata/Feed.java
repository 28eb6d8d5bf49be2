import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Map;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;

/** Sends each line of the input as a record, through every codec in turn. Arguments: brokers, topic. */
public class Feed {
    public static void main(String[] args) throws Exception {
        var producers = new ArrayList<KafkaProducer<String, String>>();
        for (var codec : new String[] {"none", "gzip", "snappy", "lz4", "zstd"}) {
            Map<String, Object> settings = Map.of(
                "bootstrap.servers", args[0],
                "compression.type", codec,
                "enable.idempotence", true,
                // With more, a partition's second batch can overtake its first, which is then refused for good (KAFKA-15591).
                "max.in.flight.requests.per.connection", 1,
                "delivery.timeout.ms", Integer.MAX_VALUE,
                "max.block.ms", Long.MAX_VALUE,
                "metadata.max.age.ms", 2000,
                "linger.ms", 100);
            producers.add(new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer()));
        }
        for (var producer : producers) {
            producer.partitionsFor(args[1]);
        }
        System.out.println("ready");

        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        int sent = 0;
        for (String line; (line = input.readLine()) != null; sent++) {
            producers.get(sent % producers.size()).send(new ProducerRecord<>(args[1], line), (metadata, error) -> {
                if (error != null) {
                    error.printStackTrace();
                    Runtime.getRuntime().halt(1);
                }
            });
        }
        producers.forEach(KafkaProducer::close);
    }
}
