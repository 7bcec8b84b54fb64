package main

import (
	"fmt"
	"os"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

func main() {
	src := []byte(os.Args[1])
	m := kmsg.NewRequest(wire.APIKey(src[0]))
	fmt.Println(m.Decode(nil, src, int16(len(os.Args))))
	fmt.Println(m.AppendTo(nil, int16(len(os.Args))))
}
