// Package docs holds only tests, which keep the manual true to the code.
package docs
