package main

import (
	"fmt"
	"os"

	"github.com/kcodec/kcodec/kmsg"
)

func main() {
	fmt.Println(new(kmsg.OffsetCommitValue).Decode(nil, []byte(os.Args[1]), 3))
}
