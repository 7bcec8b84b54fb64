package main

import (
	"fmt"
	"os"

	"github.com/kcodec/kcodec/kmsg"
)

func main() {
	src := []byte(os.Args[1])
	m := kmsg.NewJoinGroupRequest()
	fmt.Println(m.Decode(nil, src, int16(len(os.Args))))
	fmt.Println(m.AppendTo(nil, int16(len(os.Args))))
}
