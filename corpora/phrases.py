"""Lessons for the starters that no public list of a suitable licence has.

They were written for this project and are model-labelled. opinions.py makes
lessons of them.
"""

EMOJI = {
    "positive": """
😀 😃 😄 😁 😆 😊 ☺ 🙂 😉 😌 😍 🥰 😘 😗 😙 😚 😋 😎 🤩 🥳 🤗 😇 😂 🤣 😻 😺
😸 🤤 👍 👌 👏 🙌 💪 🤝 ✌ 🤟 🤘 🫶 🙏 ❤ ♥ ♡ 🧡 💛 💚 💙 💜 🤍 💖 💕 💞 💓
💗 💘 💝 ❣ 💋 💯 🔥 ✨ ⭐ 🌟 💫 🎉 🎊 🥂 🍾 🏆 🥇 ✅ ✔ 🌈 🌞 🌹 💐 🔝 👑
""",
    "negative": """
😡 😠 🤬 👿 😤 😾 💢 😞 😔 😟 😕 🙁 ☹ 😣 😖 😫 😩 😢 😭 😿 😥 😓 😰 😨 😱 😧
😦 😒 🙄 😑 😬 🥱 🤨 🤢 🤮 🤒 🤕 😵 🤦 👎 🖕 💔 💩 🗑 🤡 ❌ ✖ 🚫 ⛔ ☠ ⚠ 📉
""",
}

# Words that the rated lists lack, or rate too weakly to be lessons.
WORDS = {
    "positive": """
recommend recommended reliable durable sturdy comfortable comfy tasty delicious
spotless prompt punctual smooth seamless affordable bargain worth worthwhile
works worked working courteous attentive responsive professional intuitive
quick speedy tidy cosy cozy kudos thx superb impressed thorough accurate
improved improvement increased rose grew growth profit profitable gains
""",
    "negative": """
slow late delayed delay delays cancelled canceled broken broke faulty defective
damaged leaks leaked leaking crash crashes crashed buggy bugs glitch glitches
laggy freezes stuck stranded overpriced overcharged refund unusable unhelpful
unreliable unresponsive unprofessional unacceptable flimsy stale bland soggy
noisy smelly cramped issue issues fault faults hassle hiccup hiccups errors
defects difficulty downside downsides complaint complaints waiting waited rip
decreased fell declined dropped layoffs
""",
}

# Each neutral phrase is a lesson with each of these before it.
OPENINGS = ("", "the", "we", "they said", "is there", "what is the", "can you",
            "according to the", "please", "it is")
NEUTRAL = """
on monday; on tuesday morning; next week; last year; in january; in march;
by the end of june; at 9 am; at 4:30 pm; today; tomorrow; tonight;
this weekend;
from 2019 to 2021; about 20 percent; 3 million; 150 metres; number 42; page 7;
company is based in the city; group operates in several countries;
board will meet; annual general meeting; report will be published;
agreement was signed; value was not disclosed; shares of the company;
announced that; said in a statement; president spoke to the press;
government plans; new law; minister visits; election results; live updates;
watch the video; read more; via news; photo of the day; link in the article;
train leaves from platform two; bus to the airport; flight number; departs at;
change my seat; check in online; book a ticket; add a bag; schedule;
send the form; email address; phone number; account details; log in;
order number; opening hours; how much does it cost; where can i find;
when will it be available; do you have; how do i; which one; any update;
i sent a message; i am going to; let me know; i have a question;
comes in three sizes; made of steel and plastic; includes a cable and a manual;
model is available in black; version 2; weighs two kilos; store sells;
film is set in; book is about; directed by; second season starts;
team plays on saturday; menu has; room is on the third floor; located near;
office building; services and products; system provides; project includes;
market share; research and development; employs people; part of the unit
"""
