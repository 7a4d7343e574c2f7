on run {tabDevice}
	tell application id "com.apple.Terminal"
		-- By index, because `contents of` a variable is only what the variable refers to.
		repeat with w from 1 to count of windows
			repeat with t from 1 to count of tabs of window w
				if (tty of tab t of window w) is tabDevice then return contents of tab t of window w
			end repeat
		end repeat
	end tell
	error "the tab is gone"
end run
