-- An alert, because macOS drops a script's notifications unseen until Script Editor is allowed them.
on run argv
	display alert (item 1 of argv) message (item 2 of argv)
end run
