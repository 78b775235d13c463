import java.util.Scanner;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Does the same work for each line of input, and then answers. */
public class Passes {
    private static final Pattern SEPARATOR = Pattern.compile("[ ,]+");

    private static int countWords() {
        return IntStream.range(0, 50000)
            .mapToObj(n -> String.format("word%d, %x", n % 5000, n * 31 % 7000))
            .flatMap(SEPARATOR::splitAsStream)
            .collect(Collectors.groupingBy(word -> word, TreeMap::new, Collectors.counting()))
            .size();
    }

    public static void main(String[] arguments) {
        for (Scanner input = new Scanner(System.in); input.hasNextLine(); input.nextLine())
            System.out.println(countWords());
    }
}
