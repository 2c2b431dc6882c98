require ["vnd.dovecot.pipe", "copy", "imapsieve", "environment", "variables",
         "regex", "ihave"];

if environment :matches "imap.mailbox" "*" {
  set "mailbox" "${1}";
}

# Only a move to the inbox or an archive, or to one year of it, says that a message
# is good. Any other folder may be the trash, which has a name in every language.
if not anyof (
    string :regex "${mailbox}" "^(INBOX|(INBOX[./])?Archives?([./][0-9][-./0-9]*)?)$",
    allof (ihave "special-use", specialuse_exists "${mailbox}" "\\Archive")) {
  stop;
}

if environment :matches "imap.user" "*" {
  pipe :copy "tamis-learn" ["ham", "${1}"];
}
