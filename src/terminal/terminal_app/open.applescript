-- A tab has no id, so it is known by its device.
on run {shellLine, tabTitle}
	tell application id "com.apple.Terminal"
		set newTab to do script shellLine
		set custom title of newTab to tabTitle
		return tty of newTab
	end tell
end run
