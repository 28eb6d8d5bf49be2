package aggregators_test

import (
	"fmt"
	"log"
	"strconv"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/config"
)

// Two days' sketches merge into one that counts a visitor of both days once. Count is what Redis's PFCOUNT gives.
func ExampleHLL() {
	monday, _ := aggregators.NewHLL(14) // only a precision outside 14 to 18 is an error
	tuesday, _ := aggregators.NewHLL(14)
	for user := range 100_000 {
		monday.Add([]byte(strconv.Itoa(user)))
		tuesday.Add([]byte(strconv.Itoa(user + 50_000)))
	}
	fmt.Println("Monday, of 100,000:", monday.Count())
	if err := monday.Merge(tuesday); err != nil {
		log.Fatal(err)
	}
	fmt.Println("Both days, of 150,000:", monday.Count())
	// Output:
	// Monday, of 100,000: 99565
	// Both days, of 150,000: 150048
}

// Estimate is what the views give by default. Its error is about three fifths of that of Count.
func ExampleHLL_Estimate() {
	visitors, _ := aggregators.NewHLL(14)
	for user := range 100_000 {
		visitors.Add([]byte(strconv.Itoa(user)))
	}
	fmt.Println(visitors.Estimate(), visitors.Count())
	// Output: 99705 99565
}

// A ranking keeps a running total for each key, with the position of its last event. So an event that is read again adds nothing.
// The key "" is the total of all keys.
func ExampleWindows() {
	likes := aggregators.NewWindows(&config.Metric{Kind: "zset"}, 1000, nil)
	const day = 19789 // 2024-03-07
	for _, event := range []aggregators.Event{
		{Position: 0, Day: day, Key: []byte("article:1"), Amount: 1},
		{Position: 1, Day: day, Key: []byte("article:2"), Amount: 5},
		{Position: 2, Day: day, Key: []byte("article:1"), Amount: 1},
		{Position: 2, Day: day, Key: []byte("article:1"), Amount: 1}, // the same record again
	} {
		if err := likes.Add(&event); err != nil {
			log.Fatal(err)
		}
	}
	for _, rows := range likes.Snapshot() {
		for row := range rows.All {
			fmt.Printf("%q has %d as of position %d\n", row.Key, row.Score, row.Position)
		}
	}
	likes.Ack() // once the rows are stored
	// Unordered output:
	// "" has 7 as of position 2
	// "article:1" has 2 as of position 2
	// "article:2" has 5 as of position 1
}
