//go:build !amd64 || purego

package crc32c

const canFold = false

func fold([]byte, *byte) uint32 { panic("unreachable") }
