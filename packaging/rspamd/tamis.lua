-- Gives Rspamd the symbol TAMIS, with the points of a Tamis daemon. Rspamd's own
-- connector for SpamAssassin drops points below 0, and names no recipient.

local logger = require "rspamd_logger"
local tcp = require "rspamd_tcp"

local SOCKET = "/run/tamis/score.sock"

-- One verdict serves all recipients, so with several it is for none of them.
local function user_header(task)
  local recipients = task:get_recipients("smtp") or {}
  local user = #recipients == 1 and recipients[1].addr or ""
  return "User: " .. user:gsub("%c", "") .. "\r\n"
end

local function check(task)
  local function on_reply(failure, reply)
    local points, symbol =
        tostring(reply):match("\nSpam: %a+ ; (%S+) /.*\r\n\r\n([%u_]+)")
    if failure or not points then
      logger.errx(task, "no verdict from Tamis: %s", failure or reply)
      return
    end
    task:insert_result("TAMIS", tonumber(points), symbol)
  end

  local message = task:get_content()
  tcp.request({
    task = task,
    host = SOCKET,
    port = 0,
    timeout = 5,
    data = {
      "SYMBOLS SPAMC/1.5\r\n" .. user_header(task) ..
          "Content-length: " .. #message .. "\r\n\r\n",
      message,
    },
    callback = on_reply,
  })
end

rspamd_config:register_symbol({
  name = "TAMIS",
  callback = check,
  score = 1.0,
  group = "statistics",
  description = "Points from Tamis",
})
