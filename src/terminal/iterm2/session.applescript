-- Types into a session, if there is anything to type, and returns its screen.
on run {sessionId, typedText}
	tell application id "com.googlecode.iterm2"
		-- By index, because `contents of` a variable is only what the variable refers to.
		repeat with w from 1 to count of windows
			repeat with t from 1 to count of tabs of window w
				repeat with s from 1 to count of sessions of tab t of window w
					if (id of session s of tab t of window w) is sessionId then
						if (length of typedText) > 0 then tell session s of tab t of window w to write text typedText newline false
						return contents of session s of tab t of window w
					end if
				end repeat
			end repeat
		end repeat
	end tell
	error "the session is gone"
end run
