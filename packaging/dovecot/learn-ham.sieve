require ["vnd.dovecot.pipe", "copy", "imapsieve", "environment", "variables"];

# Mail clients delete a message by moving it to one of these.
if environment :matches "imap.mailbox"
    ["Trash", "*.Trash", "*/Trash", "*Deleted Items", "*Deleted Messages"] {
  stop;
}

if environment :matches "imap.user" "*" {
  pipe :copy "tamis-learn" ["ham", "${1}"];
}
