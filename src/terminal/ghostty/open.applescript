on run {tabOrWindow, shellLine, tabTitle}
	tell application id "com.mitchellh.ghostty"
		set launchSettings to new surface configuration
		set command of launchSettings to shellLine
		-- `new tab` with no window to go in fails after it has started the command.
		if tabOrWindow is "window" or (count of windows) is 0 then
			set newWindow to new window with configuration launchSettings
			set newTab to selected tab of newWindow
		else
			set newTab to new tab in front window with configuration launchSettings
		end if
		set newTerminal to focused terminal of newTab
		perform action ("set_tab_title:" & tabTitle) on newTerminal
		return id of newTerminal
	end tell
end run
