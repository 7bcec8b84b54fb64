package main

import (
	"fmt"
	"os"
)

func main() {
	src := []byte(os.Args[1])
	fmt.Println(src)
}
