package main

import (
	"fmt"
	"os"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func main() {
	src := []byte(os.Args[1])
	m := kmsg.RequestForKey(int16(src[0]))
	m.SetVersion(int16(len(os.Args)))
	fmt.Println(m.ReadFrom(src))
	fmt.Println(m.AppendTo(nil))
}
