import com.alibaba.fastjson2.JSONFactory;
import com.alibaba.fastjson2.JSONReader;
import com.alibaba.fastjson2.util.Fnv;
import it.unimi.dsi.fastutil.HashCommon;
import it.unimi.dsi.fastutil.ints.Int2ObjectOpenHashMap;
import it.unimi.dsi.fastutil.longs.LongArrayList;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.UUID;
import org.apache.datasketches.hll.TgtHllType;
import org.apache.datasketches.hll.Union;
import org.apache.flink.api.common.accumulators.LongCounter;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.serialization.AbstractDeserializationSchema;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.kafka.source.KafkaSource;
import org.apache.flink.connector.kafka.source.enumerator.initializer.OffsetsInitializer;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputView;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.watermark.Watermark;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.types.StringValue;
import org.apache.flink.types.Value;
import org.apache.flink.util.Collector;
import org.apache.kafka.common.message.ApiMessageType;
import org.roaringbitmap.RoaringBitmap;

/**
 * Tuned BROKERS integer|uuid SLOTS: the daily figures as an expert would make them with the DataStream API.
 * It prints sums. It writes no checkpoint and no row, and checks no batch's CRC, which favours it.
 */
public class Tuned {
    static final int LG_K = 14, FLUSH_MS = 5000; // headcount's defaults
    static final byte PAGE = 0, LIKE = 1, CHECK_IN = 2, SITE = 3;
    static final String[] NAMES = {"pages", "likes", "check_ins", "site"};
    static final Map<String, String> CONSUMER = Map.of(
        "max.poll.records", "5000", "receive.buffer.bytes", "-1", "enable.metrics.push", "false",
        "register.consumer.metrics", "false", "check.crcs", "false");

    public static void main(String[] args) throws Exception {
        boolean uuid = args[1].equals("uuid");
        describeByMetadata();
        Configuration config = local();
        var source = KafkaSource.<Event>builder().setBootstrapServers(args[0]).setTopics("events")
            .setStartingOffsets(OffsetsInitializer.earliest()).setBounded(OffsetsInitializer.latest())
            .setValueOnlyDeserializer(new Parse(uuid));
        CONSUMER.forEach(source::setProperty);

        var env = StreamExecutionEnvironment.createLocalEnvironment(Integer.parseInt(args[2]), config);
        DataStream<Event> events = env.fromSource(source.build(), WatermarkStrategy.noWatermarks(), "events");
        events.transform("combine", TypeInformation.of(Cell.class), new Combine(uuid))
            .keyBy(cell -> cell.name).process(new Merge());
        report(env.execute().getAllAccumulatorResults());
    }

    /** The client fails on the null lists in kfake's DescribeTopicPartitions. With no version in common it asks Metadata. */
    static void describeByMetadata() throws ReflectiveOperationException {
        for (String name : new String[] {"lowestSupportedVersion", "highestSupportedVersion"}) {
            var version = ApiMessageType.class.getDeclaredField(name);
            version.setAccessible(true);
            version.setShort(ApiMessageType.DESCRIBE_TOPIC_PARTITIONS, Short.MAX_VALUE);
        }
    }

    static Configuration local() {
        Configuration config = new Configuration();
        for (String key : new String[] {"rest.address", "rest.bind-address", "jobmanager.rpc.address",
                "jobmanager.bind-host", "taskmanager.host", "taskmanager.bind-host"}) {
            config.setString(key, "127.0.0.1");
        }
        config.setString("rest.bind-port", "0");
        config.setString("pipeline.object-reuse", "true");
        config.setString("pipeline.generic-types", "false"); // fail rather than fall back on Kryo
        return config;
    }

    static void report(Map<String, ?> sums) throws IOException {
        sums.forEach((name, sum) -> System.out.println(name + " " + sum));
        for (String line : Files.readAllLines(Path.of("/proc/self/status"))) {
            if (line.startsWith("VmHWM")) System.out.println("peak_kib " + line.replaceAll("\\D", ""));
        }
        System.exit(0);
    }

    /** An integer user is in low, and a UUID in both halves. Flink wants it serializable, though it is never sent. */
    public static class Event implements Value {
        byte type;
        int day;
        long high, low;
        String key;

        @Override public void write(DataOutputView out) throws IOException {
            out.writeByte(type);
            out.writeInt(day);
            out.writeLong(high);
            out.writeLong(low);
            StringValue.writeString(key, out);
        }

        @Override public void read(DataInputView in) throws IOException {
            type = in.readByte();
            day = in.readInt();
            high = in.readLong();
            low = in.readLong();
            key = StringValue.readString(in);
        }
    }

    /** fastjson2's pull parser, into one reused Event. Names and types are told apart by hash, without a String. */
    static class Parse extends AbstractDeserializationSchema<Event> {
        static final long TYPE = Fnv.hashCode64("type"), TS = Fnv.hashCode64("ts"), USER = Fnv.hashCode64("user"),
            PAGE_FIELD = Fnv.hashCode64("page"), ITEM = Fnv.hashCode64("item"),
            VIEWED = Fnv.hashCode64("page_view"), LIKED = Fnv.hashCode64("like"), CHECKED_IN = Fnv.hashCode64("check_in");
        final boolean uuid;
        transient Event event;
        transient JSONReader.Context context;

        Parse(boolean uuid) { this.uuid = uuid; }

        @Override public void open(InitializationContext unused) {
            event = new Event();
            context = JSONFactory.createReadContext();
        }

        @Override public Event deserialize(byte[] line) {
            Event e = event;
            e.type = -1;
            e.key = null;
            try (JSONReader json = JSONReader.of(line, context)) {
                json.nextIfObjectStart();
                while (!json.nextIfObjectEnd()) {
                    long name = json.readFieldNameHashCode();
                    if (name == TYPE) {
                        long type = json.readValueHashCode();
                        e.type = type == VIEWED ? PAGE : type == LIKED ? LIKE : type == CHECKED_IN ? CHECK_IN : -1;
                    } else if (name == TS) {
                        e.day = (int) (json.readInt64Value() / 86_400_000);
                    } else if (name == USER && uuid) {
                        UUID user = json.readUUID();
                        e.high = user.getMostSignificantBits();
                        e.low = user.getLeastSignificantBits();
                    } else if (name == USER) {
                        e.low = json.readInt64Value();
                    } else if (name == PAGE_FIELD || name == ITEM) {
                        e.key = json.readString();
                    } else {
                        json.skipValue();
                    }
                }
            }
            return e.type < 0 ? null : e;
        }
    }

    /**
     * The figures of one metric, day and key: a part of them before the shuffle, and the whole in Merge's state.
     * Users wait in a list and enter the sketch in runs, which spares cache misses, and a rare page its local sketch.
     */
    public static class Cell implements Value {
        static final int RUN = 4096;
        String name;
        byte metric;
        boolean uuid, audited;
        long count;
        long[] waiting = {}; // one long for an integer, and two for a UUID
        int length;
        Union sketch;
        RoaringBitmap integers;
        LongArrayList uuids; // halves that are not yet in set, so that each is looked up only once, after the shuffle
        UuidSet set;

        public Cell() {}

        Cell(byte metric, int day, String key, boolean uuid) {
            this.metric = metric;
            this.uuid = uuid;
            name = new StringBuilder().append(metric).append(' ').append(day).append(' ').append(key).toString();
            // One page in 16 is audited. This sixteenth has 3.7% of the rig's views, as the Kafka engine's has.
            audited = metric == PAGE ? (HashCommon.murmurHash3(key.hashCode()) & 15) == 1 : metric != LIKE;
        }

        void add(Event event) {
            count++;
            if (metric == LIKE) return;
            if (length == RUN) {
                drain(waiting, length);
                length = 0;
            }
            if (length == waiting.length) waiting = Arrays.copyOf(waiting, Math.max(16, length * 4));
            if (uuid) waiting[length++] = event.high;
            waiting[length++] = event.low;
        }

        void drain(long[] users, int n) {
            if (n == 0) return;
            if (metric != CHECK_IN) {
                if (sketch == null) sketch = new Union(LG_K);
                for (int i = 0; i < n; i++) sketch.update(uuid ? users[i++] * 31 + users[i] : users[i]);
            }
            if (audited && uuid) {
                if (uuids == null) uuids = new LongArrayList();
                uuids.addElements(uuids.size(), users, 0, n);
            } else if (audited) {
                if (integers == null) integers = new RoaringBitmap();
                for (int i = 0; i < n; i++) integers.add(Math.toIntExact(users[i]));
            }
        }

        /** Takes in a part, and leaves nothing waiting. */
        void merge(Cell part) {
            count += part.count;
            drain(part.waiting, part.length);
            if (part.sketch != null) {
                if (sketch == null) sketch = part.sketch;
                else sketch.update(part.sketch.getResult(TgtHllType.HLL_8));
            }
            if (part.integers != null) {
                if (integers == null) integers = part.integers;
                else integers.or(part.integers);
            }
            absorb(part.uuids);
            absorb(uuids);
            uuids = null;
        }

        Cell empty() {
            Cell cell = new Cell();
            cell.name = name;
            cell.metric = metric;
            cell.uuid = uuid;
            cell.audited = audited;
            return cell;
        }

        void absorb(LongArrayList halves) {
            if (halves == null) return;
            if (set == null) set = new UuidSet();
            for (int i = 0; i < halves.size(); i += 2) set.add(halves.getLong(i), halves.getLong(i + 1));
        }

        long estimate() { return sketch == null ? 0 : Math.round(sketch.getEstimate()); }

        long exact() {
            absorb(uuids);
            return set != null ? set.size + (set.zero ? 1 : 0) : integers != null ? integers.getLongCardinality() : 0;
        }

        @Override public void write(DataOutputView out) throws IOException {
            StringValue.writeString(name, out);
            out.writeByte(metric);
            out.writeBoolean(uuid);
            out.writeBoolean(audited);
            out.writeLong(count);
            writeLongs(out, waiting, length);
            byte[] bytes = sketch == null ? new byte[0] : sketch.toCompactByteArray();
            out.writeInt(bytes.length);
            out.write(bytes);
            out.writeBoolean(integers != null);
            if (integers != null) integers.serialize(out);
            LongArrayList halves = set == null ? uuids : set.halvesAnd(uuids);
            out.writeBoolean(halves != null);
            if (halves != null) writeLongs(out, halves.elements(), halves.size());
        }

        @Override public void read(DataInputView in) throws IOException {
            name = StringValue.readString(in);
            metric = in.readByte();
            uuid = in.readBoolean();
            audited = in.readBoolean();
            count = in.readLong();
            waiting = readLongs(in);
            length = waiting.length;
            byte[] bytes = new byte[in.readInt()];
            in.readFully(bytes);
            if (bytes.length > 0) sketch = Union.heapify(bytes);
            if (in.readBoolean()) (integers = new RoaringBitmap()).deserialize(in);
            if (in.readBoolean()) uuids = LongArrayList.wrap(readLongs(in));
        }

        static void writeLongs(DataOutputView out, long[] longs, int n) throws IOException {
            out.writeInt(n);
            for (int i = 0; i < n; i++) out.writeLong(longs[i]);
        }

        static long[] readLongs(DataInputView in) throws IOException {
            long[] longs = new long[in.readInt()];
            for (int i = 0; i < longs.length; i++) longs[i] = in.readLong();
            return longs;
        }
    }

    /** Open addressing over pairs of longs, with no object for a member. */
    static class UuidSet {
        long[] slots = new long[16];
        int size;
        boolean zero; // the nil UUID marks an empty slot

        void add(long high, long low) {
            if ((high | low) == 0) {
                zero = true;
                return;
            }
            int mask = slots.length - 2, i = (int) HashCommon.mix(high * 31 + low) & mask;
            for (; (slots[i] | slots[i + 1]) != 0; i = i + 2 & mask) {
                if (slots[i] == high && slots[i + 1] == low) return;
            }
            slots[i] = high;
            slots[i + 1] = low;
            if (++size > slots.length / 8 * 3) {
                long[] old = slots;
                slots = new long[old.length * 2];
                size = 0;
                for (int j = 0; j < old.length; j += 2) if ((old[j] | old[j + 1]) != 0) add(old[j], old[j + 1]);
            }
        }

        LongArrayList halvesAnd(LongArrayList more) {
            LongArrayList all = more == null ? new LongArrayList() : new LongArrayList(more);
            for (int i = 0; i < slots.length; i += 2) if ((slots[i] | slots[i + 1]) != 0) all.addElements(all.size(), slots, i, 2);
            if (zero) all.addElements(all.size(), new long[2]);
            return all;
        }
    }

    /** Chained to the source: only a Cell for each key and flush crosses the shuffle. */
    static class Combine extends AbstractStreamOperator<Cell> implements OneInputStreamOperator<Event, Cell> {
        record Day(Map<String, Cell> pages, Map<String, Cell> likes, Cell site, Cell checkIns) {}

        final boolean uuid;
        final Int2ObjectOpenHashMap<Day> days = new Int2ObjectOpenHashMap<>();

        Combine(boolean uuid) { this.uuid = uuid; }

        @Override public void open() { getProcessingTimeService().scheduleWithFixedDelay(now -> flush(), FLUSH_MS, FLUSH_MS); }

        @Override public void processElement(StreamRecord<Event> record) {
            Event event = record.getValue();
            Day day = days.get(event.day);
            if (day == null) {
                day = new Day(new HashMap<>(), new HashMap<>(), new Cell(SITE, event.day, "", uuid), new Cell(CHECK_IN, event.day, "", uuid));
                days.put(event.day, day);
            }
            if (event.type == CHECK_IN) {
                day.checkIns.add(event);
                return;
            }
            Map<String, Cell> cells = event.type == PAGE ? day.pages : day.likes;
            Cell cell = cells.get(event.key);
            if (cell == null) cells.put(event.key, cell = new Cell(event.type, event.day, event.key, uuid));
            cell.add(event);
            if (event.type == PAGE) day.site.add(event);
        }

        /** The only watermark is the one at the end of the input. */
        @Override public void processWatermark(Watermark mark) throws Exception {
            flush();
            super.processWatermark(mark);
        }

        void flush() {
            StreamRecord<Cell> record = new StreamRecord<>(null);
            for (Day day : days.values()) {
                for (Cell cell : day.pages.values()) output.collect(record.replace(cell));
                for (Cell cell : day.likes.values()) output.collect(record.replace(cell));
                output.collect(record.replace(day.site));
                output.collect(record.replace(day.checkIns));
            }
            days.clear();
        }
    }

    /** Merges the parts in keyed state, and at the end of the input adds every key's figures to the job's sums. */
    static class Merge extends KeyedProcessFunction<String, Cell, Long> {
        transient ValueState<Cell> state;
        transient LongCounter[][] sums;

        @Override public void open(OpenContext unused) {
            state = getRuntimeContext().getState(new ValueStateDescriptor<>("cell", Cell.class));
            sums = new LongCounter[NAMES.length][];
            for (int i = 0; i < NAMES.length; i++) {
                sums[i] = new LongCounter[] {sum(i, "rows"), sum(i, "count"), sum(i, "uv"), sum(i, "exact")};
            }
        }

        LongCounter sum(int metric, String figure) { return getRuntimeContext().getLongCounter(NAMES[metric] + "." + figure); }

        @Override public void processElement(Cell part, Context context, Collector<Long> unused) throws IOException {
            Cell whole = state.value();
            if (whole == null) {
                whole = part.empty();
                context.timerService().registerEventTimeTimer(Long.MAX_VALUE);
            }
            whole.merge(part);
            state.update(whole);
        }

        @Override public void onTimer(long time, OnTimerContext context, Collector<Long> unused) throws IOException {
            Cell cell = state.value();
            LongCounter[] sum = sums[cell.metric];
            sum[0].add(1);
            sum[1].add(cell.count);
            sum[2].add(cell.estimate());
            sum[3].add(cell.exact());
        }
    }
}
