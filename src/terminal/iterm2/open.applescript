on run {tabOrWindow, commandLine, tabTitle}
	tell application id "com.googlecode.iterm2"
		if tabOrWindow is "window" or (count of windows) is 0 then
			set newPlace to (create window with default profile command commandLine)
		else
			tell current window to set newPlace to (create tab with default profile command commandLine)
		end if
		set newSession to current session of newPlace
		set name of newSession to tabTitle
		return id of newSession
	end tell
end run
