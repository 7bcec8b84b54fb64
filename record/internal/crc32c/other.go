//go:build !amd64 || purego

package crc32c

func bestLoop() loop { return library }

func mix128([]byte, uint) uint32 { panic("unreachable") }
func mix256([]byte, uint) uint32 { panic("unreachable") }
func fold([]byte, *byte) uint32  { panic("unreachable") }
