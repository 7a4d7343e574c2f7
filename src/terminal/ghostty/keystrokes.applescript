-- Uses no word of Ghostty's dictionary, so it also compiles where Ghostty has none.
on run {menuItemName, shellLine, settleMilliseconds}
	tell application id "com.mitchellh.ghostty" to activate
	delay 0.3
	requireFocus()
	-- By the menu: Cmd-T is often bound to something else, and the paste would then land in an agent.
	tell application "System Events" to tell (first application process whose frontmost is true)
		set chosenItem to menu item menuItemName of menu "File" of menu bar item "File" of menu bar 1
		if not (enabled of chosenItem) then error "Ghostty cannot open a tab now"
		click chosenItem
	end tell
	delay (settleMilliseconds as integer) / 1000
	set savedClipboard to ""
	try
		set savedClipboard to the clipboard as record
	end try
	set the clipboard to shellLine
	try
		requireFocus()
		tell application "System Events" to keystroke "v" using command down
		delay 0.2
		requireFocus()
		tell application "System Events" to key code 36
	on error errorText number errorNumber
		set the clipboard to savedClipboard
		error errorText number errorNumber
	end try
	set the clipboard to savedClipboard
end run

-- Keystrokes go to whichever application is in front.
on requireFocus()
	tell application "System Events" to set frontId to bundle identifier of first application process whose frontmost is true
	if frontId is not "com.mitchellh.ghostty" then error "Ghostty is not in front"
end requireFocus
