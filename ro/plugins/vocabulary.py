"""Lists of the English words that say little about a task's subject.

With ten skills installed every word is rare among them, so rarity alone cannot tell a subject from
small talk. These lists are general English and the first words of programming. They hold no product
and no field of work.
"""

# Words that are ignored.
STOP_WORDS = """
a about above across after again against ago ahead all almost along already also although always am
among an and another any anybody anyone anything anywhere are aren around as at away back be because
been before behind being below beside besides between beyond both but by can cannot could couldn d
did didn do does doesn doing don done down during e each either else enough etc even ever every
everybody everyone everything except few for from further g get gets getting go goes going gone got
had hadn has hasn have haven having he hello her here hers hey hi him his how however i if in inside
instead into is isn it its itself just least less let lets like ll m many may maybe me might mine
more most much must my myself near need needed needs neither never no nobody none nor not nothing
now of off often oh ok okay on once one only onto or other others otherwise our ours out outside
over own per perhaps please quite rather re really s same several shall she should shouldn since so
some somebody someone something sometimes soon still such sure t than thank thanks that the their
theirs them then there these they thing things this those though through thus till to together too
toward towards under unless until up upon us use used uses using ve very via want wanted wants was
wasn way we well were weren what whatever when whenever where whether which while who whoever whom
whose why will with within without won would wouldn yeah yes yet you your yours
"""

# Words that count for less, and never make a match confident by themselves.
EVERYDAY_WORDS = """
able accept act add agree allow answer appear apply ask avoid become begin break bring build call
carry catch change check choose clean clear close come compare complete contain continue copy
correct count cover create cut decide define delete describe disable display drop edit enable end
enter exist expect explain fill find finish fit fix follow forget give handle happen help hide hold
improve include increase decrease insert join keep know land leave list look lose lower make mark
match mean meet mention miss modify move name note open pass paste pay pick place play point prefer
prepare print provide pull push put raise reach read receive reduce remain remove rename repeat
replace rest return reverse run save say see seem select send set share show skip sort speak split
start stay stop suggest support swap switch take talk tell think touch try turn understand undo
update wait walk watch work wrap write broke broken came found gave kept knew left lost made meant
ran said saw sent shown taken thought told took went written wrote

bad best better big blank bold bottom bright common current dark different double early easy empty
entire exact extra false far fast final fine first full good great half hard high huge important
large last late latest light little long low main middle narrow new next nice normal old original
plain possible previous proper quick ready real recent right round second short similar simple
single small special specific third tiny top true unused usual whole wide wrong zero two three four
five six seven eight nine ten hundred thousand twice black blue green grey red white yellow

address amount area bit body book box business case city color colour company content country
customer date day detail example fact form front group hand head heading home hour idea information
issue item job kind language letter level life limit line link man matter message minute moment
month morning night number office order page paragraph part people person piece problem product
question reason result room row column section sentence side sign size space step story stuff
subject system table task team text time title today tomorrow user version week width height word
world year yesterday

app application argument array block boolean button class code command comment condition config
constant counter data default directory entry error field file flag folder footer function header
helper host id import input int integer key label library log loop menu method mode module null
object option output parameter path port program project property repo repository script setting
source src statement string tab tool total type value variable warning
"""
