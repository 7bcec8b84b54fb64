// Package fuzz holds only tests: native fuzz targets for the parsers of bytes from a network, and
// seeded round trips of every shipped message. The script run.sh runs every fuzz target of the
// module, those beside other packages too.
package fuzz
