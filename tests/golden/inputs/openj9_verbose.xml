<verbosegc version="1">
<initialized timestamp="2020-08-27T15:14:00.000">
<attribute name="maxHeapSize" value="0x3e8"/>
<vmargs><vmarg name="-Xmx1k"/></vmargs>
</initialized>
<exclusive-start timestamp="2020-08-27T15:14:00.100"/>
<af-start id="1"/>
<gc-start id="1" type="scavenge" contextid="1">
<mem-info free="100" total="1000"><mem type="tenure" free="1" total="2"/></mem-info>
</gc-start>
<gc-op type="mark" contextid="1"><references type="weak" candidates="7" cleared="2"/></gc-op>
<gc-end type="scavenge" contextid="1" durationms="20">
<mem-info free="600" total="1000"/>
</gc-end>
<exclusive-end durationms="20"/>
<exclusive-start timestamp="2020-08-27T15:14:00.900"/>
<sys-start id="1"/>
<gc-start id="2" type="global" contextid="2">
<mem-info free="50" total="1000"><mem type="tenure" free="1" total="2"/></mem-info>
</gc-start>
<gc-op type="mark" contextid="2"><references type="weak" candidates="7" cleared="2"/></gc-op>
<gc-end type="global" contextid="2" durationms="80">
<mem-info free="800" total="1000"/>
</gc-end>
<exclusive-end durationms="80"/>
</verbosegc>
