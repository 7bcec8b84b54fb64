// Package sharesim tests consumer.ShareCore against package sharemodel, on a virtual clock.
package sharesim
