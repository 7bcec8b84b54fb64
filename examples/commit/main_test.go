package main

func Example() {
	main()
	// Output: billing-1 commits 1042
}
