if application id "com.googlecode.iterm2" is not running then return ""
set paneList to ""
tell application id "com.googlecode.iterm2"
	repeat with w from 1 to count of windows
		repeat with t from 1 to count of tabs of window w
			repeat with s from 1 to count of sessions of tab t of window w
				set paneList to paneList & (id of session s of tab t of window w) & " " & (tty of session s of tab t of window w) & ","
			end repeat
		end repeat
	end repeat
end tell
return paneList
